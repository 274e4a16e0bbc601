// Call stacks of coroutines that are not running. Any thread may resume one. The lock is held.
#pragma once

#include "channel/slot.h"
#include "channel/tables.h"
#include "engine/stack/burial.h"

struct parked_stack {
	uint32_t id;
	uint32_t keys; // How many addresses lead to it. With none left, it is forgotten.
	bool has_lost_key;
	// A running stack keeps its keys, since it will mostly be parked at the same place again.
	bool is_running;
	struct frame *frames;
	size_t depth, capacity;

	struct burial burial;
};

// Keeps a copy of closed frames, the first of which is a root.
void parking_add(const struct frame *frames, size_t depth);

// A jump has left these frames. If some of them lie on another stack, it may be resumed later.
void parking_add_other_stack(struct frame *frames, size_t count);

// Parks a running stack again. It keeps its lowest frames, and gets the given ones above them.
void parking_put_back(struct parked_stack *parked, size_t kept, const struct frame *frames,
		      size_t count);

// The stack with a return address at this place, near its top, and that frame's index.
struct parked_stack *parking_find(uint64_t stack, size_t *index);
void parking_remove(struct parked_stack *parked);

// Goes round all stacks, for ever. Returns NULL if there are none.
struct parked_stack *parking_next(uint32_t *cursor);

void parking_renew_arcs(const struct arc *old_arcs);
