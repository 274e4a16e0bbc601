// The clock of --repeatable. It starts at the same time in every program, and advances by a
// nanosecond for each instruction, by a microsecond for each reading, and by the waits that ran
// out.
//
// Waits are real, so the absolute deadlines that the program hands to the kernel are converted.
#pragma once

#include "engine/thread.h"

#define NANOSECONDS 1000000000l

// The caller holds the lock. Nanoseconds since the program's start.
int64_t virtual_clock_read(struct thread *thread);
void virtual_clock_reach(int64_t time);

// Since the program's start. Its size tells whether the time is on a monotonic or a real clock.
int64_t virtual_clock_from_absolute(int64_t time);

// A timer of the kernel's: the clock is never behind one that has expired. A delay of 0 stops it.
void virtual_clock_set_timer(struct thread *thread, uint64_t key, int64_t delay, int64_t interval);

// Each returns false if the system call is none of its own. The caller does not hold the lock.
bool virtual_clock_syscall(struct thread *thread, long number, const uint64_t arguments[6],
			   long *result);
bool virtual_wait_syscall(struct thread *thread, long number, const uint64_t arguments[6],
			  long *result);
