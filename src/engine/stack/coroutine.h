// Moves call stacks between a thread and the parking. The lock is held.
#pragma once

#include "engine/stack/parking.h"
#include "engine/thread.h"

// Parks the thread's stack, which has no inlined calls, and leaves it no frames. The second then
// gives it so many frames of another stack.
void coroutine_park(struct thread *thread);
void coroutine_switch(struct thread *thread, struct parked_stack *next, size_t depth);

// The commonest switch, which needs no copy of the frames: the thread's coroutine stops where it
// stopped last time, and the next returns from its top frame, whose return address lies at `stack`.
// Returns false, having done nothing, for any other transfer.
bool coroutine_switch_as_before(struct thread *thread, uint64_t stack, uint64_t target);

// The same as a switch, but the other stack also stays where it is.
void coroutine_take_copy(struct thread *thread, const struct frame *other, size_t depth);

// Gives the thread a frame for each buried one, and takes its stack out of the parking.
void coroutine_dig_up(struct thread *thread);
