#include "engine/stack/parking.h"

#include "engine/stack/frames.h"
#include "runtime/map.h"
#include "runtime/memory.h"

#include <string.h>

// A coroutine resumes in the switching function, or a few callers down if it used longjmp.
#define FRAMES_INDEXED 6

static struct map by_stack; // The place of a return address, to an id.

// Indexed by id. Free entries are odd numbers, which chain them.
static uintptr_t *table;
static uint32_t table_size, table_used = 1, first_free;

static size_t size_of(size_t depth)
{
	return sizeof(struct parked_stack) + depth * sizeof(struct frame);
}

static uint32_t take_id(void)
{
	uint32_t id = first_free;
	if (id) {
		first_free = table[id] >> 1;
		return id;
	}
	if (table_used >= table_size) {
		uintptr_t *larger = block_allocate((2ul * table_size + 64) * sizeof(*table));
		if (table) {
			memcpy(larger, table, table_size * sizeof(*table));
			block_free(table, table_size * sizeof(*table));
		}
		table = larger;
		table_size = 2 * table_size + 64;
	}
	return table_used++;
}

static void drop_key(struct parked_stack *parked)
{
	if (--parked->keys)
		return;
	table[parked->id] = (uintptr_t)first_free << 1 | 1;
	first_free = parked->id;
	block_free(parked, size_of(parked->depth));
}

// Visits the frames at which the stack may be resumed: the top ones, and those under a call that
// went to another stack.
static void for_resumable(struct parked_stack *parked,
			  void (*visit)(struct parked_stack *parked, uint64_t stack))
{
	unsigned wanted = FRAMES_INDEXED;
	for (size_t i = parked->depth; i--;) {
		const struct frame *frame = &parked->frames[i];
		const struct arc *row = frame_row(frame);
		if (wanted && frame_holds_stack(frame)) {
			visit(parked, frame->stack);
			wanted--;
		}
		if (row->switches_stack || !row->caller)
			wanted = FRAMES_INDEXED;
	}
}

static void claim(struct parked_stack *parked, uint64_t stack)
{
	uint32_t earlier = map_get(&by_stack, stack, 0);
	if (earlier == parked->id)
		return;
	if (earlier)
		drop_key((struct parked_stack *)table[earlier]);
	map_put(&by_stack, stack, 0, parked->id);
	parked->keys++;
}

static void disclaim(struct parked_stack *parked, uint64_t stack)
{
	if (map_get(&by_stack, stack, 0) == parked->id)
		map_remove(&by_stack, stack, 0);
}

void parking_add(const struct frame *frames, size_t depth)
{
	struct parked_stack *parked = block_allocate(size_of(depth));
	*parked = (struct parked_stack){ .id = take_id(), .depth = depth };
	table[parked->id] = (uintptr_t)parked;
	memcpy(parked->frames, frames, depth * sizeof(*frames));
	for_resumable(parked, claim);
}

struct parked_stack *parking_find(uint64_t stack, size_t *index)
{
	uint32_t id = map_get(&by_stack, stack, 0);
	if (!id)
		return NULL;
	struct parked_stack *parked = (struct parked_stack *)table[id];
	for (*index = parked->depth; (*index)--;)
		if (parked->frames[*index].stack == stack &&
		    frame_holds_stack(&parked->frames[*index]))
			return parked;
	return NULL;
}

void parking_remove(struct parked_stack *parked)
{
	for_resumable(parked, disclaim);
	parked->keys = 1;
	drop_key(parked);
}

void parking_renew_arcs(const struct arc *old_arcs)
{
	for (uint32_t id = 1; id < table_used; id++) {
		struct parked_stack *parked = (struct parked_stack *)table[id];
		if (!(table[id] & 1))
			frames_renew_arcs(parked->frames, parked->depth, old_arcs);
	}
}
