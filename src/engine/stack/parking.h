// Call stacks of coroutines that are not running. Any thread may resume one. The lock is held.
#pragma once

#include "channel/slot.h"
#include "channel/tables.h"

struct parked_stack {
	uint32_t id;
	uint32_t keys; // How many addresses lead to it. With none left, it is forgotten.
	size_t depth;
	struct frame frames[];
};

// Keeps a copy of closed frames, the first of which is a root.
void parking_add(const struct frame *frames, size_t depth);

// The stack with a return address at this place, near its top, and that frame's index.
struct parked_stack *parking_find(uint64_t stack, size_t *index);
void parking_remove(struct parked_stack *parked);

void parking_renew_arcs(const struct arc *old_arcs);
