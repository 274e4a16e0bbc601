#include "engine/stack/shortcut.h"

#include "engine/cache/cache.h"
#include "engine/cache/promotion.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/mode.h"
#include "engine/stack/coroutine.h"
#include "engine/stack/frames.h"
#include "engine/stack/inlined.h"
#include "engine/stack/transfer.h"
#include "engine/world.h"
#include "runtime/map.h"

// A shortcut in the map.
#define IS_KNOWN 1
#define MAY_UNWIND 2
#define TAIL_ARC_SHIFT 2

static struct map shortcuts; // By target and arc.

void shortcut_add(uint32_t arc, uint64_t target, struct shortcut shortcut)
{
	map_put(&shortcuts, target, arc,
		shortcut.tail_arc << TAIL_ARC_SHIFT | shortcut.may_unwind * MAY_UNWIND | IS_KNOWN);
}

void shortcut_forget(void)
{
	map_clear(&shortcuts);
}

static bool find(const struct frame *frame, uint64_t target, struct shortcut *out)
{
	const struct arc *row = frame_row(frame);
	uint32_t value = row->return_address == target
				 ? IS_KNOWN | MAY_UNWIND
				 : map_get(&shortcuts, target, frame_arc(frame));
	*out = (struct shortcut){ value >> TAIL_ARC_SHIFT, value & MAY_UNWIND };
	return value;
}

// The frame whose return address lies at the place, or else the oldest that lies under it, or NULL.
static struct frame *find_own(const struct thread *thread, uint64_t stack)
{
	struct frame *passed = NULL;
	for (struct frame *frame = frames_top(thread); frame >= slot_frames(thread->slot);
	     frame--) {
		if (frame->stack > stack || !frame_holds_stack(frame))
			continue;
		if (frame->stack == stack)
			return frame;
		passed = frame;
	}
	return passed;
}

// Only the long way gives frames to the inlined calls under this one.
static bool is_obstacle(const struct frame *frame)
{
	uint32_t inlined = frame_row(frame)->inlined_in;
	if (!inlined || frame->is_expanded)
		return false;
	promotion_note_obstacle(inlined);
	return true;
}

static bool has_obstacle(const struct thread *thread)
{
	bool found = false;
	for (const struct frame *frame = frames_top(thread); frame > slot_frames(thread->slot);
	     frame--)
		found |= is_obstacle(frame);
	return found;
}

// The end of a signal handler or of a trigger may start or stop collection.
static bool can_leave(const struct frame *lowest, const struct frame *top)
{
	for (const struct frame *frame = top; frame >= lowest; frame--) {
		uint32_t caller = frame_row(frame)->caller;
		if (!caller || (session->count.rules > 1 &&
				session->scopes[context_scope(caller)].kind == SCOPE_SELECTOR))
			return false;
	}
	return true;
}

static bool unwind(struct thread *thread, struct frame *frame, bool is_return,
		   struct shortcut *shortcut)
{
	const struct frame *top = frames_top(thread);
	if (is_obstacle(frame) || !find(frame, thread->slot->target, shortcut) ||
	    !(shortcut->may_unwind || (is_return && frame == frames_innermost(thread))) ||
	    !can_leave(frame, top))
		return false;
	bool has_other_stack = false;
	for (const struct frame *above = frame + 1; above < top; above++)
		has_other_stack |= frame_row(above)->switches_stack;
	if (has_other_stack && has_obstacle(thread))
		return false;
	frames_close_from(thread, frame - slot_frames(thread->slot));
	for (const struct frame *above = frame + 1; above <= top; above++)
		if (frame_row(above)->inlined_in)
			inlined_clear_marks(thread, frame_row(above)->inlined_in);
	if (has_other_stack)
		parking_add_other_stack(frame, top + 1 - frame);
	return true;
}

static bool resume(struct thread *thread, struct parked_stack *parked, size_t index,
		   struct shortcut *shortcut)
{
	struct frame *frame = &parked->frames[index];
	size_t count = parked->depth - index;
	if (index < parked->burial.depth || !find(frame, thread->slot->target, shortcut) ||
	    !shortcut->may_unwind || !can_leave(frame, frame + count - 1) || has_obstacle(thread))
		return false;
	coroutine_switch(thread, parked, index);
	if (count > 1)
		parking_add_other_stack(frame, count);
	return true;
}

// Ends the call whose return address lies at the place, if there is a shortcut for that.
static bool end_call(struct thread *thread, uint64_t stack, bool is_return,
		     struct shortcut *shortcut)
{
	if (coroutine_may_have_buried(thread, stack))
		return false;
	struct frame *frame = find_own(thread, stack);
	if (frame && frame->stack == stack)
		return unwind(thread, frame, is_return, shortcut);
	size_t index;
	struct parked_stack *parked = parking_find(stack, &index);
	if (parked)
		return resume(thread, parked, index, shortcut);
	if (frame)
		is_obstacle(frame);
	return false;
}

static const void *take(struct thread *thread, bool is_return)
{
	struct slot *slot = thread->slot;
	struct shortcut shortcut;
	uint64_t stack = cpu_stack(&thread->cpu) + is_return * sizeof(uint64_t);
	if (!end_call(thread, stack - sizeof(uint64_t), is_return, &shortcut))
		return NULL;
	cpu_set_stack(&thread->cpu, stack);
	if (shortcut.tail_arc)
		frames_open(thread, shortcut.tail_arc);
	thread->probed_address = 0;
	struct version version = { frame_context(frames_top(thread)) };
	const struct translation *head = &translations[cache_find(slot->target, &version)];
	if (head->is_head && !slot->attention)
		return head->code;
	thread->pc = slot->target;
	thread->stack_loaded = false;
	slot->fragment = 0;
	slot->exit = EXIT_RECHECK;
	return NULL;
}

static bool may_end_call(const struct thread *thread, const struct exit *exit)
{
	if (exit->kind == EXIT_HASHED_JUMP)
		return !session->fragments[exit->fragment].inlined && transfer_needs_engine(thread);
	return exit->kind == EXIT_SWITCH || (exit->kind == EXIT_RETURN && !exit->target);
}

const void *shortcut_take(struct thread *thread)
{
	const struct exit *exit = &exits[thread->slot->jump_site];
	bool is_return = exit->kind == EXIT_RETURN;
	if (!session->settings.hot_calls || mode_traces() || !may_end_call(thread, exit) ||
	    !transfer_is_ordinary(thread, is_return) || !world_try_lock())
		return NULL;
	const void *code = take(thread, is_return);
	world_unlock();
	return code;
}
