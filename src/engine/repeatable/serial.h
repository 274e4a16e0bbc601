// --threads=serial: the program's threads take turns, in an order that does not depend on timing.
// turns.h describes the scheduler.
#pragma once

#include "engine/thread.h"

// With the lock held, outside fragments, when one of the thread's countdowns has run out. Gives the
// other threads their turns, with the lock released meanwhile, and refills the countdowns.
void serial_poll(struct thread *thread);

// Without the lock, in a new thread that still blocks all signals. Returns at its first turn.
void serial_start_thread(struct thread *thread);

// With the lock held. Either the calling thread is about to end, and needs no lock after this one;
// or its clone has failed.
void serial_remove_thread(struct thread *thread);

// The rest is for this folder.
void serial_add_thread(struct thread *parent, struct thread *child, uint64_t clone_flags);
void serial_after_fork(struct thread *thread); // In the child.

// Under --repeatable, or while threads are scheduled, these surround each system call.
void serial_before_syscall(struct thread *thread);
void serial_after_syscall(struct thread *thread, long result);

// For the holder of the turn. The first takes the lock, and regains the turn if the watchdog has
// taken it. The other two need the lock, and surround anything that lets other threads run.
void serial_lock(struct thread *thread);
void serial_end_slice(struct thread *thread);
void serial_begin_slice(struct thread *thread);

void serial_yield(struct thread *thread); // With the lock held.

uint64_t serial_preemptions(void); // How many slices have run out.
