// The program's timers under --repeatable. They run in the kernel, in real time. The engine keeps a
// record of each, so that the virtual clock is never behind a timer that has expired, and so that
// the time that is left of a timer is virtual too.
#pragma once

#include "engine/repeatable/program_call.h"

// With the lock held: moves the virtual clock to the due time of each timer that has expired.
void virtual_timer_catch_up(struct thread *thread);

// With the lock held: whether a timer has expired since that time on the real monotonic clock.
bool virtual_timer_expired_since(struct thread *thread, int64_t real_time);

// With the lock held, in the child. Only the timers behind descriptors are inherited.
void virtual_timer_after_fork(void);

// Returns false for a system call that concerns no timer. The caller does not hold the lock.
bool virtual_timer_syscall(const struct program_call *call, long *result);
