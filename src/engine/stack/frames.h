// A thread's shadow stack, as the engine changes it. The lock is held, unless a comment says not.
//
// The lowest frame is a root, and so is the first frame of each signal handler. The context of the
// running code is always that of the top frame.
#pragma once

#include "channel/tables.h"
#include "engine/cache/cache.h"
#include "engine/collector.h"
#include "engine/thread.h"

#define FRAME_NO_RETURN (1ul << FRAME_NO_RETURN_BIT)
#define FRAME_UNUSUAL (1ul << FRAME_UNUSUAL_BIT)

static inline struct frame *frames_top(const struct thread *thread)
{
	return (struct frame *)thread->slot->top;
}

static inline const struct arc *frame_row(const struct frame *frame)
{
	return &session->arcs[frame_arc(frame)];
}

static inline uint32_t frame_context(const struct frame *frame)
{
	return context_of(frame_row(frame)->callee, frame_counter(frame) % 2);
}

// True for roots and for calls that can still return: these mark a place on the program's stack.
static inline bool frame_holds_stack(const struct frame *frame)
{
	return !(frame->key & FRAME_NO_RETURN) || !frame_row(frame)->caller;
}

// The newest of those.
static inline const struct frame *frames_innermost(const struct thread *thread)
{
	const struct frame *frame = frames_top(thread);
	while (!frame_holds_stack(frame))
		frame--;
	return frame;
}

// True for roots, and for calls that were made after the stack pointer was loaded.
static inline bool frame_begins_stack(const struct frame *frame)
{
	return frame_row(frame)->switches_stack || !frame_row(frame)->caller;
}

// True for roots and for abandoned calls.
static inline bool frame_is_unusual(const struct frame *frame)
{
	return frame->key & FRAME_NO_RETURN && frame->key & FRAME_UNUSUAL;
}

// The end of a signal handler or of a trigger may start or stop collection.
static inline bool frame_may_be_region(const struct frame *frame)
{
	const struct arc *row = frame_row(frame);
	return !row->caller || (session->count.rules > 1 &&
				session->scopes[context_scope(row->caller)].kind == SCOPE_SELECTOR);
}

// Only an outermost activation keeps its function busy.
static inline void frame_set_idle(struct slot *slot, const struct frame *frame, bool is_idle)
{
	if (frame_counter(frame) % 2 == 0)
		*(bool *)slot_part(slot, cache_call_record(frame_arc(frame))->idle_offset) =
			is_idle;
}

// The context that a call to the scope would have now.
uint32_t frames_context_for(const struct thread *thread, uint32_t scope);

void frames_mark_idle(const struct thread *thread, uint32_t scope);

// An arc of no fragment and no inlined call. Equal ones are shared.
uint32_t frames_loose_arc(struct arc arc);

// Pushes a frame at the thread's stack pointer. Needs no lock while the thread runs.
void frames_open(struct thread *thread, uint32_t arc);
void frames_open_root(struct thread *thread, uint32_t scope);

// Closes the frames from the index up. They stay readable, and can be opened again with no new
// call being counted, on any thread.
void frames_close_from(struct thread *thread, size_t index);
void frames_reopen(struct thread *thread, const struct frame *frames, size_t count);

// A closed frame.
struct frame frames_make(uint32_t arc, bool nested, uint64_t stack);

// Makes a closed frame the root of a stack of its own.
void frames_make_root(struct frame *frame);

// The program has moved its stack.
void frames_shift(struct frame *frames, size_t count, int64_t distance);

// A guard page tells when the shadow stack has doubled. It is then compacted, so that endless tail
// calls, or calls that never return, take no more room than their distinct arcs.
void frames_place_guard(struct thread *thread);
bool frames_pass_guard(struct thread *thread, uint64_t address); // For the signal handler.
void frames_compact(struct thread *thread);

// Finds the recursion levels of frames that were opened with none. The thread is stopped.
void frames_assign_levels(struct thread *thread);

// For a flush of the code cache.
void frames_forget_arcs(void);
void frames_renew_arcs(struct frame *frames, size_t count, const struct arc *old_arcs);
