#include "probes/heap/paths.h"

#include "engine/collector.h"
#include "runtime/memory.h"

struct heap_table *heap_table;

static struct heap_path *row_at(uint32_t number)
{
	return &heap_table->paths[number];
}

// Returns HEAP_PATH_NONE if the table has `most_rows` already.
static uint32_t add_row(const struct heap_path *row, uint32_t most_rows)
{
	if (heap_path_count(heap_table) >= most_rows)
		return HEAP_PATH_NONE;
	uint32_t number = FIRST_HEAP_PATH + heap_table->added_paths++;
	if (number >= HEAP_PATH_CAPACITY)
		return HEAP_PATH_NONE;
	*row_at(number) = *row;
	return number;
}

// A row's children form a binary tree, in which the bits of a hash choose the way.
static uint32_t find_or_add(uint32_t parent, const struct frame *frame, uint32_t most_rows)
{
	const struct arc *arc = &session->arcs[frame_arc(frame)];
	uint32_t callee = context_of(arc->callee, frame_counter(frame) % 2);
	uint32_t call_stack = frame_call_stack(frame - 1);
	// A function that calls itself from two places would have twice the paths at each level.
	uint64_t site_mask = context_is_nested(callee & arc->caller) ? 0 : UINT64_MAX;

	uint64_t hash = (arc->site & site_mask) << 16 ^ callee ^ (uint64_t)call_stack << 24;
	hash *= 0x9e3779b97f4a7c15;
	uint32_t *link = &row_at(parent)->children;
	for (; *link; hash <<= 1) {
		struct heap_path *row = row_at(*link);
		if (!((row->site ^ arc->site) & site_mask) && row->callee == callee &&
		    row->call_stack == call_stack)
			return *link;
		link = &row->siblings[hash >> 63];
	}
	struct heap_path row = { .site = arc->site,
				 .site_object = arc->site_object,
				 .caller = arc->caller,
				 .callee = callee,
				 .is_tail_call = !arc->return_address,
				 .parent = parent,
				 .call_stack = call_stack,
				 .slot = row_at(parent)->slot };
	return *link = add_row(&row, most_rows);
}

// Functions that jump to each other in a circle would otherwise nest without end.
static uint32_t start_of_circle(uint32_t below, const struct frame *frame)
{
	const struct arc *arc = &session->arcs[frame_arc(frame)];
	if (arc->return_address || frame_counter(frame) % 2 == 0)
		return HEAP_PATH_NONE;
	while (row_at(below)->is_tail_call &&
	       row_at(below)->callee != context_of(arc->callee, true))
		below = row_at(below)->parent;
	return row_at(below)->is_tail_call ? below : HEAP_PATH_NONE;
}

// A root gets no mark, since the engine copies its key.
static uint32_t step(const struct path_finder *finder, size_t depth, struct frame *frame)
{
	if (!session->arcs[frame_arc(frame)].caller)
		return finder->empty_path;
	uint32_t below = finder->known[depth - 1];
	frame->key |= FRAME_HAS_PATH;
	return start_of_circle(below, frame)
		       ?: find_or_add(below, frame, MOST_HEAP_PATHS) ?: finder->empty_path;
}

static __attribute__((noinline)) void make_room(struct path_finder *finder, size_t depth)
{
	size_t capacity = align_up(2 * depth, PAGE_SIZE);
	finder->known = pages_grow(finder->known, finder->capacity * sizeof(*finder->known),
				   capacity * sizeof(*finder->known));
	finder->capacity = capacity;
}

uint32_t paths_find(struct path_finder *finder, const struct slot *slot, uint32_t slot_index)
{
	struct frame *frames = slot_frames(slot);
	size_t top = slot_depth(slot) - 1, depth = top;
	if (!finder->empty_path)
		finder->empty_path =
			add_row(&(struct heap_path){ .slot = slot_index }, HEAP_PATH_CAPACITY);
	if (!finder->empty_path || !session->arcs[frame_arc(&frames[top])].caller)
		return HEAP_PATH_OVERFLOW;
	if (top > finder->capacity)
		make_room(finder, top);

	while (depth && !(frames[depth - 1].key & FRAME_HAS_PATH))
		depth--;
	for (; depth < top; depth++)
		finder->known[depth] = step(finder, depth, &frames[depth]);
	return find_or_add(finder->known[top - 1], &frames[top], MOST_HEAP_PATHS)
		       ?: find_or_add(finder->empty_path, &frames[top], HEAP_PATH_CAPACITY)
		       ?: HEAP_PATH_OVERFLOW;
}
