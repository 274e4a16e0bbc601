#include "engine/stack/coroutine.h"

#include "engine/cache/cache.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/mode.h"
#include "engine/scopes.h"
#include "engine/stack/frames.h"
#include "runtime/map.h"
#include "runtime/memory.h"

#include <string.h>

// A burial costs about as much as these many switches.
#define TURNS_BEFORE_BURIAL 8
#define FEWEST_BURIED 2
// Each buried frame takes an arc.
#define MOST_BURIED 65536

#define LID (FRAMES_UP_TO_LID - 1)

// A return address that no call of the program pushes.
#define LID_KEY CACHE_CONSTANTS

static struct map buried_arcs; // (a frame's arc, the buried arc under it) to its buried arc.

void coroutine_forget_arcs(void)
{
	map_clear(&buried_arcs);
}

static uint32_t buried_arc(const struct frame *frame, uint32_t under)
{
	uint32_t row = map_get(&buried_arcs, frame_arc(frame), under);
	if (row)
		return row;
	struct arc arc = *frame_row(frame);
	arc.fragment = arc.position = arc.pending = 0;
	arc.inlined_in = under;
	row = cache_new_arc(arc);
	map_put(&buried_arcs, frame_arc(frame), under, row);
	return row;
}

static bool can_be_buried(const struct frame *frame)
{
	enum scope_kind kind = session->scopes[frame_row(frame)->callee].kind;
	return (kind == SCOPE_FUNCTION || kind == SCOPE_SKIPPED) && !frame_begins_stack(frame) &&
	       frame_calls(frame) == 1;
}

static size_t depth_to_bury(const struct parked_stack *parked)
{
	size_t depth = 0;
	for (size_t i = MAX(parked->burial.depth, 1);
	     i < MIN(parked->lasting, MOST_BURIED) && can_be_buried(&parked->frames[i]); i++)
		depth = frame_holds_stack(&parked->frames[i]) ? i + 1 : depth;
	return depth;
}

static void bury(struct parked_stack *parked, size_t depth)
{
	parking_end_burial(parked);
	struct burial burial = { depth, .outermost = block_allocate(depth * sizeof(uint32_t)) };
	const struct frame *top = &parked->frames[depth - 1];
	uint32_t arc = 0;
	for (const struct frame *frame = parked->frames + 1; frame <= top; frame++) {
		arc = buried_arc(frame, arc);
		if (frame < top && !context_is_nested(frame_context(frame)))
			burial.outermost[burial.outermost_count++] =
				cache_call_record(arc)->idle_offset;
	}
	burial.frames[0] = parked->frames[0];
	burial.frames[LID] = frames_make(arc, context_is_nested(frame_context(top)), top->stack);
	burial.frames[LID].key = LID_KEY;
	burial.frames[LID].is_expanded = true;
	parked->burial = burial;
}

// A timeline and true stacks need every frame.
static bool may_bury(void)
{
	return session->settings.hot_calls && !mode_traces() && !mode_keeps_stacks();
}

// To extend a burial is to make it anew, so a deep one waits longer for a few more frames.
static void note_turn(struct parked_stack *parked, size_t lasting)
{
	parked->lasting = parked->turns ? MIN(parked->lasting, lasting) : lasting;
	size_t buried = MAX(parked->burial.depth, FRAMES_UP_TO_LID);
	if (parked->lasting < buried + FEWEST_BURIED) {
		parked->turns = 0;
		return;
	}
	if (++parked->turns * (parked->lasting - buried) < TURNS_BEFORE_BURIAL * parked->lasting)
		return;
	parked->turns = 0;
	size_t depth = depth_to_bury(parked);
	if (depth >= buried + FEWEST_BURIED && !cache_is_nearly_full())
		bury(parked, depth);
}

static void mark_buried(const struct thread *thread, const struct burial *burial, bool is_idle)
{
	uint8_t *slot = (uint8_t *)thread->slot;
	const uint32_t *offset = burial->outermost, *end = offset + burial->outermost_count;
	while (offset < end)
		slot[*offset++] = is_idle;
}

// How many of the thread's frames stand for buried ones.
static size_t frames_replaced(const struct burial *burial)
{
	return burial->depth ? FRAMES_UP_TO_LID : 0;
}

// The frames under `first_closed` stay open.
static void park(struct thread *thread, size_t first_closed)
{
	struct parked_stack *own = thread->coroutine;
	thread->coroutine = NULL;
	const struct frame *frames = slot_frames(thread->slot);
	size_t depth = slot_depth(thread->slot);
	frames_close_from(thread, first_closed);
	if (!own) {
		parking_add(frames, depth);
		return;
	}
	size_t skipped = frames_replaced(&own->burial), lasting = depth;
	mark_buried(thread, &own->burial, true);
	parking_put_back(own, own->burial.depth, frames + skipped, depth - skipped);
	if (!may_bury())
		return;
	// The flag also tells the frames that the turn began with from those that it has pushed.
	while (lasting && !frames[lasting - 1].is_expanded)
		lasting--;
	for (size_t i = MAX(lasting, skipped); i < depth; i++)
		own->frames[own->burial.depth + i - skipped].is_expanded = true;
	note_turn(own, own->burial.depth + lasting - skipped);
}

void coroutine_park(struct thread *thread)
{
	park(thread, 0);
}

void coroutine_switch(struct thread *thread, struct parked_stack *next, size_t depth)
{
	// Nothing is counted for the lowest root, unless a probe follows it.
	size_t roots_kept = may_bury() && !simulation_is_wanted(&session->settings.simulation);
	// The parking may push another stack out, which must not be this one.
	next->is_running = true;
	park(thread, roots_kept);
	thread->coroutine = next;
	if (roots_kept)
		frames_replace_root(thread, next->frames);
	const struct burial *burial = &next->burial;
	if (burial->depth) {
		frames_reopen(thread, burial->frames + roots_kept, FRAMES_UP_TO_LID - roots_kept);
		mark_buried(thread, burial, false);
	}
	size_t first = MAX(burial->depth, roots_kept);
	if (depth > first)
		frames_reopen(thread, next->frames + first, depth - first);
}

static struct frame *copy_of(const struct frame *frames, size_t count)
{
	return memcpy(block_allocate(count * sizeof(*frames)), frames, count * sizeof(*frames));
}

void coroutine_take_copy(struct thread *thread, const struct frame *other, size_t depth)
{
	struct frame *frames = copy_of(other, depth);
	coroutine_park(thread);
	frames_reopen(thread, frames, depth);
	block_free(frames, depth * sizeof(*frames));
}

bool coroutine_may_have_buried(const struct thread *thread, uint64_t stack)
{
	const struct parked_stack *own = thread->coroutine;
	return own && own->burial.depth && stack >= own->burial.frames[LID].stack &&
	       stack <= MAX(own->frames[0].stack, own->frames[1].stack);
}

void coroutine_dig_up(struct thread *thread)
{
	struct parked_stack *own = thread->coroutine;
	if (!own)
		return;
	if (own->burial.depth) {
		size_t count = slot_depth(thread->slot) - FRAMES_UP_TO_LID;
		struct frame *above = copy_of(slot_frames(thread->slot) + FRAMES_UP_TO_LID, count);
		frames_close_from(thread, 1);
		frames_reopen(thread, own->frames + 1, own->burial.depth - 1);
		frames_reopen(thread, above, count);
		block_free(above, count * sizeof(*above));
	}
	thread->coroutine = NULL;
	parking_remove(own);
}
