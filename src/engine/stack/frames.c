#include "engine/stack/frames.h"

#include "engine/cache/cache.h"
#include "engine/cache/saved_state.h"
#include "engine/collector.h"
#include "engine/probe.h"
#include "engine/scopes.h"
#include "engine/timeline_probe.h"
#include "runtime/map.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <string.h>
#include <sys/mman.h>

#define FIRST_GUARD_DEPTH 65536

// A signal handler's functions are outermost activations even if the interrupted code has them
// open, as far down as this. A limit keeps a signal cheap on a very deep stack.
#define FRAMES_HIDDEN_FROM_HANDLER 4096

static struct map loose_arcs;

SAVED_STATE
{
	saved_map(&loose_arcs);
}

static uint8_t *idle_flag(const struct thread *thread, uint32_t scope)
{
	return (uint8_t *)thread->slot + SLOT_IDLE + session->scopes[scope].function;
}

uint32_t frames_context_for(const struct thread *thread, uint32_t scope)
{
	return context_of(scope, !*idle_flag(thread, scope) && scope_has_levels(scope));
}

void frames_mark_idle(const struct thread *thread, uint32_t scope)
{
	*idle_flag(thread, scope) = true;
}

static void set_idle_under_root(const struct thread *thread, const struct frame *root, bool idle)
{
	const struct frame *lowest = slot_frames(thread->slot);
	for (const struct frame *frame = root - 1;
	     frame >= lowest && root - frame <= FRAMES_HIDDEN_FROM_HANDLER; frame--) {
		frame_set_idle(thread->slot, frame, idle);
		if (!frame_row(frame)->caller)
			break;
	}
}

uint32_t frames_loose_arc(struct arc arc)
{
	uint64_t key = arc.site ^ (uint64_t)arc.caller << 40 ^ (uint64_t)!arc.return_address << 63;
	uint32_t row = map_get(&loose_arcs, key, arc.callee);
	const struct arc *known = &session->arcs[row];
	if (row && known->site == arc.site && known->caller == arc.caller &&
	    known->return_address == arc.return_address &&
	    known->switches_stack == arc.switches_stack)
		return row;
	arc.inlined_in = arc.fragment = arc.position = arc.pending = 0;
	row = cache_new_arc(arc);
	map_put(&loose_arcs, key, arc.callee, row);
	return row;
}

static void move_guard(struct thread *thread, size_t depth)
{
	size_t capacity = (thread->slot_size - SLOT_FRAMES - PAGE_SIZE) / FRAME_SIZE;
	size_t guard_depth = MIN(align_up(MAX(2 * depth, FIRST_GUARD_DEPTH), PAGE_SIZE), capacity);
	if (depth >= guard_depth)
		fail("the program's calls are nested more than %lu deep", capacity);
	struct frame *guard = slot_frames(thread->slot) + guard_depth;
	if (guard == thread->guard)
		return;
	if (thread->guard)
		SYSCALL(mprotect, thread->guard, PAGE_SIZE, PROT_READ | PROT_WRITE);
	if (SYSCALL(mprotect, guard, PAGE_SIZE, PROT_NONE) != 0)
		fail("the process has too many mappings for another guard page");
	thread->guard = guard;
}

void frames_place_guard(struct thread *thread)
{
	move_guard(thread, slot_depth(thread->slot));
}

static void pass_guard(struct thread *thread, size_t depth)
{
	move_guard(thread, depth);
	thread->slot->attention |= ATTENTION_FRAMES;
}

bool frames_pass_guard(struct thread *thread, uint64_t address)
{
	if (address - (uint64_t)thread->guard >= PAGE_SIZE)
		return false;
	pass_guard(thread, slot_depth(thread->slot));
	return true;
}

// The new frame is not on the stack until it is complete, in case the process is killed.
static struct frame *next_frame(struct thread *thread)
{
	struct frame *frame = frames_top(thread) + 1;
	frames_pass_guard(thread, (uint64_t)frame);
	return frame;
}

static void set_key(struct frame *frame, uint64_t key)
{
	frame->key = (key & (((1ul << 48) - 1) | FRAME_ALLOCATES)) |
		     (frame_counter(frame) % 2 ? frame->stack << 48 : 0);
}

struct frame frames_make(uint32_t arc, bool nested, uint64_t stack)
{
	const struct call_record *record = cache_call_record(arc);
	struct frame frame = {
		.arc = record->arc_offset + nested * sizeof(struct counter),
		.stack = stack,
	};
	set_key(&frame, record->return_address);
	return frame;
}

void frames_open(struct thread *thread, uint32_t arc)
{
	const struct arc *row = &session->arcs[arc];
	struct frame *frame = next_frame(thread);
	if (!row->caller)
		set_idle_under_root(thread, frame, true);
	bool nested = context_is_nested(frames_context_for(thread, row->callee));
	*frame = frames_make(arc, nested, cpu_stack(&thread->cpu));
	frame->key |= row->caller ? 0 : FRAME_UNUSUAL;
	frame_set_idle(thread->slot, frame, false);
	probe_frame_opened(thread->slot, frame);
	thread->slot->top = (uint64_t)frame;
	probe_function_entered(thread);
}

void frames_open_root(struct thread *thread, uint32_t scope)
{
	frames_open(thread, frames_loose_arc((struct arc){ .callee = scope }));
}

// The key spares most frames a look at their arc.
static bool is_root(const struct frame *frame)
{
	return frame->key & FRAME_NO_RETURN && !frame_row(frame)->caller;
}

void frames_close_from(struct thread *thread, size_t index)
{
	INVARIANT(index <= slot_depth(thread->slot));
	struct slot *slot = thread->slot;
	const struct frame *bottom = slot_frames(slot), *lowest = bottom + index;
	for (const struct frame *frame = frames_top(thread); frame >= lowest; frame--) {
		frame_set_idle(slot, frame, true);
		if (frame > bottom && is_root(frame))
			set_idle_under_root(thread, frame, false);
	}
	probe_frames_closed(slot, lowest);
}

void frames_reopen(struct thread *thread, const struct frame *frames, size_t count)
{
	struct slot *slot = thread->slot;
	struct frame *bottom = slot_frames(slot), *frame = frames_top(thread) + 1;
	if (thread->guard && frame + count > thread->guard)
		pass_guard(thread, frame + count - bottom);
	for (; count--; frame++) {
		struct frame copy = *frames++;
		*frame = copy;
		if (frame > bottom && is_root(&copy))
			set_idle_under_root(thread, frame, true);
		frame_set_idle(slot, &copy, false);
	}
	probe_frames_reopened(slot, frame - 1);
}

static void set_arc(struct frame *frame, uint32_t arc)
{
	frame->arc = cache_call_record(arc)->arc_offset + frame->arc % sizeof(struct call_record);
}

void frames_make_root(struct frame *frame)
{
	set_arc(frame, frames_loose_arc((struct arc){ .callee = frame_row(frame)->callee }));
	frame->key = FRAME_NO_RETURN | FRAME_UNUSUAL | 1;
}

void frames_shift(struct frame *frames, size_t count, int64_t distance)
{
	for (struct frame *frame = frames; frame < frames + count; frame++) {
		frame->stack += distance;
		set_key(frame, frame->key);
	}
}

// A call cannot return once a later call has put its own return address at or above it.
static void mark_abandoned(struct frame *frames, size_t count)
{
	uint64_t highest = 0;
	for (struct frame *frame = frames + count; frame-- > frames;) {
		if (!frame_holds_stack(frame))
			continue;
		const struct arc *row = frame_row(frame);
		if (row->caller && frame->stack <= highest)
			frame->key = FRAME_NO_RETURN | FRAME_UNUSUAL | 1;
		highest = !row->caller || row->switches_stack ? 0 : MAX(highest, frame->stack);
	}
}

// Merges the frames of one arc within each run of frames that cannot return. The top of a run stays
// its top. Returns how many frames are left at the end of the array.
static size_t merge_repeats(struct frame *frames, size_t count)
{
	// For each counter of an arc, the index of its last kept frame, if what is there agrees.
	static uint32_t newest[2 * MAX_ARCS];
	size_t kept = count, run_end = count;
	for (size_t i = count; i--;) {
		struct frame frame = frames[i];
		if (frame_holds_stack(&frame)) {
			frames[--kept] = frame;
			run_end = kept;
			continue;
		}
		uint32_t twin = newest[frame_counter(&frame)];
		if (twin >= kept && twin < run_end && frames[twin].arc == frame.arc &&
		    frame_calls(&frames[twin]) + frame_calls(&frame) < INT32_MAX) {
			frames[twin].key += frame_calls(&frame);
			continue;
		}
		frames[--kept] = frame;
		newest[frame_counter(&frame)] = kept;
	}
	return count - kept;
}

static bool is_single_tail_call(const struct frame *frame)
{
	return !frame_holds_stack(frame) && !frame_row(frame)->return_address &&
	       frame_calls(frame) == 1;
}

// An interpreter whose handlers jump to each other fills the stack with a few arcs. This closes the
// tail calls on top in one pass, and leaves a closed frame for each arc. Returns how many.
static size_t close_tail_calls(struct thread *thread)
{
	static uint32_t repeats[2 * MAX_ARCS];
	struct frame *end = frames_top(thread) + 1, *kept = end;
	while (slot_depth(thread->slot) && is_single_tail_call(frames_top(thread))) {
		const struct frame *top = frames_top(thread);
		frames_close_from(thread, slot_depth(thread->slot) - 1);
		*--kept = *top;
		repeats[frame_counter(kept)] = 1;
		probe_repeats_closed(thread->slot, repeats);
	}
	for (struct frame *frame = kept; frame < end; frame++) {
		frame->key += repeats[frame_counter(frame)] - 1;
		repeats[frame_counter(frame)] = 0;
	}
	memmove(frames_top(thread) + 1, kept, (end - kept) * sizeof(*kept));
	return end - kept;
}

void frames_compact(struct thread *thread)
{
	struct frame *frames = slot_frames(thread->slot);
	size_t depth = close_tail_calls(thread);
	depth += slot_depth(thread->slot);
	frames_close_from(thread, 0);
	mark_abandoned(frames, depth);
	size_t kept = merge_repeats(frames, depth);
	frames_reopen(thread, frames + depth - kept, kept);
	thread->compacted_depth = kept;
	frames_place_guard(thread);
}

void frames_assign_levels(struct thread *thread)
{
	struct frame *frames = slot_frames(thread->slot);
	size_t depth = slot_depth(thread->slot);
	frames_close_from(thread, 0);
	for (struct frame *frame = frames; frame < frames + depth; frame++) {
		struct arc arc = *frame_row(frame);
		bool nested =
			arc.caller && context_is_nested(frames_context_for(thread, arc.callee));
		arc.caller = arc.caller ? frame_context(frame - 1) : 0;
		frame->arc = nested * sizeof(struct counter);
		set_arc(frame, frames_loose_arc(arc));
		set_key(frame, frame->key);
		frames_reopen(thread, frame, 1);
	}
}

void frames_forget_arcs(void)
{
	map_clear(&loose_arcs);
}

void frames_renew_arcs(struct frame *frames, size_t count, const struct arc *old_arcs)
{
	for (struct frame *frame = frames; frame < frames + count; frame++)
		set_arc(frame, frames_loose_arc(old_arcs[frame_arc(frame)]));
}
