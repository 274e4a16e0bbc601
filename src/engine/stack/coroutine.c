#include "engine/stack/coroutine.h"

#include "engine/probe.h"
#include "engine/stack/frames.h"
#include "engine/stack/moved.h"
#include "runtime/memory.h"

#include <string.h>

// So many cannot reach the shadow stack's guard page.
#define MOST_FRAMES_EXCHANGED 1024

// Gives the parking a copy of the thread's frames.
static void keep_frames(const struct thread *thread, size_t depth)
{
	struct parked_stack *own = thread->coroutine;
	const struct frame *frames = slot_frames(thread->slot);
	if (!own) {
		parking_add(frames, depth);
		return;
	}
	size_t first = own->burial.depth ? FRAMES_UP_TO_LID : 0;
	parking_put_back(own, own->burial.depth, frames + first, depth - first);
	if (burial_is_allowed())
		burial_note_turn(&own->burial, own->frames, own->depth);
}

void coroutine_park(struct thread *thread)
{
	size_t depth = slot_depth(thread->slot);
	frames_close_from(thread, 0);
	if (thread->coroutine)
		burial_set_idle(thread->slot, &thread->coroutine->burial, true);
	keep_frames(thread, depth);
	thread->coroutine = NULL;
}

// Of the frames that open above a stack's root or lid.
static size_t first_plain_frame(const struct parked_stack *parked)
{
	return parked->burial.depth ?: 1;
}

static inline bool are_usual(const struct frame *frames, const struct frame *end)
{
	for (; frames < end; frames++)
		if (frame_is_unusual(frames))
			return false;
	return true;
}

static inline bool can_exchange(const struct thread *thread, const struct parked_stack *next,
				size_t depth)
{
	size_t first = first_plain_frame(next);
	return thread->coroutine && burial_is_allowed() &&
	       !simulation_is_wanted(&session->settings.simulation) &&
	       depth - first <= MOST_FRAMES_EXCHANGED &&
	       are_usual(slot_frames(thread->slot) + 1, frames_top(thread) + 1) &&
	       are_usual(next->frames + first, next->frames + depth);
}

// Closes the thread's frames and opens the other stack's in one pass.
static inline void exchange(struct thread *thread, struct parked_stack *next, size_t depth)
{
	struct slot *slot = thread->slot;
	struct frame *root = slot_frames(slot);
	const struct frame *frames = next->frames;
	size_t first = first_plain_frame(next);
	burial_set_idle(slot, &thread->coroutine->burial, true);
	frame_set_idle(slot, root, true);
	// Nothing is counted for the lowest root, so it need not close.
	uint64_t start = root->start;
	*root = frames[0];
	root->start = start;
	probe_frames_exchanged(slot, next->burial.depth ? &next->burial.frames[LID] : NULL,
			       frames + first, depth - first);
	frame_set_idle(slot, frames, false);
	burial_set_idle(slot, &next->burial, false);
	thread->coroutine = next;
}

void coroutine_switch(struct thread *thread, struct parked_stack *next, size_t depth)
{
	// The parking may push another stack out, which must not be this one.
	next->is_running = true;
	if (can_exchange(thread, next, depth)) {
		keep_frames(thread, slot_depth(thread->slot));
		exchange(thread, next, depth);
		return;
	}
	coroutine_park(thread);
	thread->coroutine = next;
	const struct burial *burial = &next->burial;
	if (burial->depth) {
		frames_reopen(thread, burial->frames, FRAMES_UP_TO_LID);
		burial_set_idle(thread->slot, burial, false);
	}
	frames_reopen(thread, next->frames + burial->depth, depth - burial->depth);
}

// Whether keep_frames() would change nothing, and no frame of the thread has the place.
static bool is_as_parked(const struct thread *thread, uint64_t stack)
{
	const struct parked_stack *own = thread->coroutine;
	const struct frame *root = slot_frames(thread->slot), *frame = frames_top(thread);
	const struct frame *parked = own->frames + own->depth - 1;
	size_t spared = own->burial.depth ? own->burial.depth - FRAMES_UP_TO_LID : 0;
	if (own->has_lost_key || frame + 1 - root + spared != own->depth)
		return false;
	for (; frame > root && !frame->is_checked; frame--, parked--)
		if (frame->key != parked->key || frame->arc != parked->arc ||
		    frame->stack != parked->stack || frame->stack == stack)
			return false;
	if (frame + 1 - root >= FRAMES_UP_TO_LID + FEWEST_BURIED)
		return false; // So many have lasted that they are to be buried.
	for (; frame >= root; frame--)
		if (frame->stack == stack)
			return false;
	return !burial_may_hold(&own->burial, stack);
}

bool coroutine_switch_as_before(struct thread *thread, uint64_t stack, uint64_t target)
{
	if (!thread->coroutine)
		return false;
	size_t depth;
	struct parked_stack *next = parking_find(stack, &depth);
	if (!is_as_parked(thread, stack) || !next || depth + 1 != next->depth)
		return false;
	const struct frame *ended = &next->frames[depth];
	if (!can_exchange(thread, next, depth) || frame_row(ended)->return_address != target ||
	    frame_may_be_region(ended) || moved_has_replaced(ended))
		return false;
	thread->coroutine->is_running = false;
	next->is_running = true;
	exchange(thread, next, depth);
	return true;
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
