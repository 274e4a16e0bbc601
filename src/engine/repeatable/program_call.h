// One of the program's system calls, on its way through this folder.
#pragma once

#include "engine/repeatable/repeatable.h"

#include <time.h>

#define NEVER (-1l)

struct timeout {
	const struct timeout_form *form; // NULL if the call takes no time-out.
	bool is_refused;		 // The kernel will find it invalid, and not wait.
	bool is_absolute;
	clockid_t clock;
	int64_t duration;      // NEVER, if the rest does not apply.
	int64_t start;	       // On the virtual clock.
	int64_t real_deadline; // On the host's monotonic clock.
};

struct program_call {
	struct thread *thread;
	long number;
	const uint64_t *arguments;
	syscall_maker *make;
	struct timeout timeout;
};

static inline long program_call_make(const struct program_call *call)
{
	return call->make(call->thread, call->number, call->arguments);
}
