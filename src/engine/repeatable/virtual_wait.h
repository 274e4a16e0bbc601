// Waits that the kernel times, and their effect on the virtual clock.
#pragma once

#include "engine/repeatable/program_call.h"

// Makes any system call. Under --repeatable, one that has a time-out moves the virtual clock. The
// caller does not hold the lock.
long virtual_wait_syscall(const struct program_call *call);

// These need the lock. Something has ended the call's wait after `waited` real nanoseconds.
//
// An event usually leaves the virtual clock alone, since the real duration varies. But a stream of
// events must not postpone a deadline for ever: once the thread's waits for one deadline add up to
// its time-out, the clock moves to the deadline.
void virtual_wait_end_by_event(const struct program_call *call, int64_t waited);

// A signal moves the clock to the due time of the timer that sent it, or else by the real duration.
void virtual_wait_end_by_signal(const struct program_call *call, int64_t waited);
