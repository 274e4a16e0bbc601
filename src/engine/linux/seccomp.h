// The program's seccomp filters.
//
// The kernel applies a filter to the engine's own calls too. One that could refuse any of those is
// installed behind a few steps that let them pass. The engine keeps a copy of each filter, and
// applies it to the program's calls itself, also to those that it emulates.
#pragma once

#include "engine/dispatch.h"

// Returns whether the call is one that installs a filter, and then sets *result.
bool seccomp_syscall(struct thread *thread, long number, const uint64_t arguments[6], long *result);

// Returns whether the thread's filters refuse the call, and then sets *result, which may be
// SYSCALL_COMPLETED. `architecture` is an AUDIT_ARCH number.
bool seccomp_refuses(const struct emulation *call, uint32_t architecture, long number,
		     const uint64_t arguments[6], long *result);

// Whether a new engine, which the filters would not know, could not work under them.
bool seccomp_hinders_engine(const struct thread *thread);
