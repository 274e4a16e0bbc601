// How the holder of the turn waits for the end of one of the program's system calls.
#pragma once

#include "engine/repeatable/program_call.h"

// With the lock held: waits in the engine, in the list (which may be NULL), until the call's
// time-out at most. The caller fills in what the wait is for.
enum wait_end serial_wait(const struct program_call *call, struct wait wait,
			  struct thread_list *list);

// The rest is called without the lock.

// Makes the call, and lets other threads run while it blocks.
long serial_wait_in_kernel(const struct program_call *call, struct wait wait);

// Makes a call that does not block. Only a signal makes this return SYSCALL_RESTART.
long serial_attempt(const struct program_call *call, long (*attempt)(const struct program_call *));

// The result of a call that a signal has interrupted. SA_RESTART applies only to some calls.
long serial_interrupted(const struct thread *thread, bool obeys_restart_flag);

// Tells the program what is left of the call's time-out, and returns the result.
long serial_finish(const struct program_call *call, long result);
