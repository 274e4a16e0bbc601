// Moves call stacks between a thread and the parking. The lock is held.
//
// A switch closes and opens each frame. So the lowest frames of a deep stack, once they have lasted
// through several turns, are *buried*: they stay closed, and one frame, the *lid*, stands for them.
// Its arc is made to look as if they were inlined calls, so the collector gives them its cost. No
// return matches a lid, and thread_leave() digs the frames up.
#pragma once

#include "engine/stack/parking.h"
#include "engine/thread.h"

// Parks the thread's stack, which has no inlined calls, and leaves it no frames. The second then
// gives it so many frames of another stack.
void coroutine_park(struct thread *thread);
void coroutine_switch(struct thread *thread, struct parked_stack *next, size_t depth);

// The same as a switch, but the other stack also stays where it is.
void coroutine_take_copy(struct thread *thread, const struct frame *other, size_t depth);

// Whether a return address of a buried frame of the thread may lie at the place.
bool coroutine_may_have_buried(const struct thread *thread, uint64_t stack);

// Gives the thread a frame for each buried one, and takes its stack out of the parking.
void coroutine_dig_up(struct thread *thread);

void coroutine_forget_arcs(void);
