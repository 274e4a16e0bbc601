// The serial scheduler. One thread, the holder, has the turn. When it gives the turn up, it chooses
// the next thread, or waits until there is one. Everything that this choice rests on is fixed by
// the program, unless an event comes from outside:
//
// - Ready threads run in the order in which they became ready.
// - A wait on a private futex or on descriptors takes place in the engine. The holder ends it, at a
//   futex wake or when it tests the descriptors between two turns.
// - Waits time out in the order of their deadlines on the virtual clock. If all threads wait in the
//   kernel, a timer kicks the one whose deadline is earliest.
// - Any other wait takes place in the kernel. After a call that may have ended it, the holder waits
//   until the thread has either returned or is seen to be asleep.
//
// One waiting thread, the watchdog, takes the turn from a holder that blocks unexpectedly.
//
// The caller of each function holds the lock, which is released while it waits.
#pragma once

#include "engine/repeatable/queues.h"

void turns_begin(struct thread *first);
void turns_forget_all(void);
uint32_t turns_thread_count(void); // Needs no lock.

void turns_add(struct thread *thread);
void turns_remove(struct thread *thread); // The holder, or a thread that never started.
void turns_remove_ending(struct thread *thread);

// Returns when the calling thread, which is new or is back from the kernel, has the turn.
void turns_resume(struct thread *thread);

// The rest is for the holder.
void turns_yield(struct thread *thread);

// The thread has filled in its `wait`. The list may be NULL, and the deadline NEVER.
enum wait_end turns_wait(struct thread *thread, struct thread_list *list, int64_t deadline);

// The same for a wait in the kernel, which the thread begins next and follows with turns_resume().
// At the deadline it is kicked out of its system call.
void turns_step_aside(struct thread *thread, int64_t deadline);

// Brings the effects of the holder's system call to a fixed point in the order. The first is for a
// signal that it has sent to one thread, or with 0 to the process.
void turns_after_signal(struct thread *thread, int tid);
void turns_after_futex_wake(struct thread *thread, long woken);
void turns_after_other_call(struct thread *thread);

// Any thread that has made another ready calls this, in case the holder is idle.
void turns_note_ready(void);

// The real time that all threads have spent waiting for events from outside.
int64_t turns_time_idled(void);
