// The clock of --repeatable, which starts at the same time in every program. It advances by a
// nanosecond for each instruction and by a microsecond for each reading. When a wait times out, the
// clock moves to the wait's deadline.
//
// The kernel waits in real time, so the program's absolute deadlines are converted for it.
#pragma once

#include "engine/thread.h"

#define NANOSECONDS 1000000000l

// The caller holds the lock. Nanoseconds since the program's start.
int64_t virtual_clock_read(struct thread *thread);
void virtual_clock_reach(int64_t time);

// Converts an absolute time to nanoseconds since the program's start. The monotonic and the real
// clock start decades apart, so the value shows which of them it is on.
int64_t virtual_clock_from_absolute(int64_t time);

// Records a timer that the program has set in the kernel. When the timer expires, the clock moves
// to its due time. A delay of 0 stops the timer.
void virtual_clock_set_timer(struct thread *thread, uint64_t key, int64_t delay, int64_t interval);

// These return false for a system call that they do not handle. The caller does not hold the lock.
bool virtual_clock_syscall(struct thread *thread, long number, const uint64_t arguments[6],
			   long *result);
bool virtual_wait_syscall(struct thread *thread, long number, const uint64_t arguments[6],
			  long *result);
