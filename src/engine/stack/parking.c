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

static void forget(struct parked_stack *parked)
{
	table[parked->id] = (uintptr_t)first_free << 1 | 1;
	first_free = parked->id;
	burial_end(&parked->burial);
	block_free(parked->frames, parked->capacity * sizeof(struct frame));
	block_free(parked, sizeof(*parked));
}

static void take_key_from(struct parked_stack *parked)
{
	parked->has_lost_key = true;
	if (!--parked->keys && !parked->is_running)
		forget(parked);
}

// Visits the frames at which the stack may be resumed: the top ones, and those under a call that
// went to another stack.
static inline void for_resumable(struct parked_stack *parked,
				 void (*visit)(struct parked_stack *parked, uint64_t stack))
{
	unsigned wanted = FRAMES_INDEXED;
	for (size_t i = parked->depth; i-- && (wanted || i >= parked->burial.depth);) {
		const struct frame *frame = &parked->frames[i];
		if (wanted && frame_holds_stack(frame)) {
			visit(parked, frame->stack);
			wanted--;
		}
		if (frame_begins_stack(frame))
			wanted = FRAMES_INDEXED;
	}
}

static void claim(struct parked_stack *parked, uint64_t stack)
{
	uint32_t earlier = map_get(&by_stack, stack, 0);
	if (earlier == parked->id)
		return;
	if (earlier)
		take_key_from((struct parked_stack *)table[earlier]);
	map_put(&by_stack, stack, 0, parked->id);
	parked->keys++;
}

static void disclaim(struct parked_stack *parked, uint64_t stack)
{
	if (map_get(&by_stack, stack, 0) == parked->id)
		map_remove(&by_stack, stack, 0);
}

static void make_room(struct parked_stack *parked, size_t kept, size_t depth)
{
	if (depth <= parked->capacity)
		return;
	size_t capacity = MAX(depth, 2 * parked->capacity);
	struct frame *frames = block_allocate(capacity * sizeof(*frames));
	if (parked->frames) {
		memcpy(frames, parked->frames, kept * sizeof(*frames));
		block_free(parked->frames, parked->capacity * sizeof(*frames));
	}
	parked->frames = frames;
	parked->capacity = capacity;
}

static bool have_same_keys(const struct frame *a, const struct frame *b, size_t count)
{
	for (; count--; a++, b++)
		if (a->stack != b->stack || frame_holds_stack(a) != frame_holds_stack(b) ||
		    (a->arc != b->arc && frame_begins_stack(a) != frame_begins_stack(b)))
			return false;
	return true;
}

void parking_put_back(struct parked_stack *parked, size_t kept, const struct frame *frames,
		      size_t count)
{
	bool has_same_keys = parked->depth == kept + count &&
			     have_same_keys(parked->frames + kept, frames, count);
	if (!has_same_keys) {
		for_resumable(parked, disclaim);
		parked->keys = 0;
		make_room(parked, kept, kept + count);
	}
	for (size_t i = 0; i < count; i++)
		parked->frames[kept + i] = frames[i];
	parked->depth = kept + count;
	if (!has_same_keys || parked->has_lost_key)
		for_resumable(parked, claim);
	parked->is_running = parked->has_lost_key = false;
}

void parking_add(const struct frame *frames, size_t depth)
{
	struct parked_stack *parked = block_allocate(sizeof(*parked));
	*parked = (struct parked_stack){ .id = take_id() };
	table[parked->id] = (uintptr_t)parked;
	parking_put_back(parked, 0, frames, depth);
}

void parking_add_other_stack(struct frame *frames, size_t count)
{
	for (size_t i = 1; i + 1 < count; i++) {
		if (frame_row(&frames[i])->switches_stack) {
			frames_make_root(&frames[i]);
			parking_add(frames + i, count - i);
			return;
		}
	}
}

struct parked_stack *parking_find(uint64_t stack, size_t *index)
{
	uint32_t id = map_get(&by_stack, stack, 0);
	if (!id)
		return NULL;
	struct parked_stack *parked = (struct parked_stack *)table[id];
	for (*index = parked->is_running ? 0 : parked->depth; (*index)--;)
		if (parked->frames[*index].stack == stack &&
		    frame_holds_stack(&parked->frames[*index]))
			return parked;
	return NULL;
}

void parking_remove(struct parked_stack *parked)
{
	for_resumable(parked, disclaim);
	forget(parked);
}

struct parked_stack *parking_next(uint32_t *cursor)
{
	for (uint32_t tried = 1; tried < table_used; tried++) {
		*cursor = *cursor % (table_used - 1) + 1;
		if (!(table[*cursor] & 1))
			return (struct parked_stack *)table[*cursor];
	}
	return NULL;
}

void parking_renew_arcs(const struct arc *old_arcs)
{
	for (uint32_t id = 1; id < table_used; id++) {
		struct parked_stack *parked = (struct parked_stack *)table[id];
		if (table[id] & 1)
			continue;
		burial_end(&parked->burial);
		frames_renew_arcs(parked->frames, parked->depth, old_arcs);
	}
}
