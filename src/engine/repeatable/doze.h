// How a thread sleeps inside the serial scheduler, and how another wakes it. The caller of each
// function holds the lock.
#pragma once

#include "engine/thread.h"

// Sleeps with the lock released, until doze_wake(), a signal, the end of the real `duration` (which
// may be NEVER), or an event on one of the descriptors. Returns whether the time ran out.
bool doze(struct thread *thread, int64_t duration);
bool doze_polling(struct thread *thread, int64_t duration, struct pollfd *descriptors,
		  size_t count);

// Do nothing if the thread is awake. The second releases the lock for a moment, so that the thread
// does not wake only to sleep on the lock.
void doze_wake(struct thread *thread);
void doze_wake_unlocked(struct thread *thread);

// A thread that needs attention cannot enter a system call, and gets none before its next turn. So
// its attention word is moved aside until then. Only a request from `everycall control` is obeyed
// at once.
void doze_hold_attention(struct thread *thread);
void doze_release_attention(struct thread *thread); // Needs no lock.

// Makes sure that a signal which has been sent to the calling thread has arrived.
void doze_receive_signals(struct thread *thread);

static inline bool doze_holds_signal(const struct thread *thread)
{
	return thread->repeatable.turn.held_attention & ATTENTION_SIGNAL;
}
