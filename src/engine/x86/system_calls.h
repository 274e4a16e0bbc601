// The system calls that only x86 has.
#pragma once

#include "engine/dispatch.h"

// Returns whether the call is one of these, and then sets *result.
bool system_calls_perform_own(struct thread *thread, long number, const uint64_t arguments[6],
			      long *result);

// As syscall_perform(), for `int 0x80`, which takes the numbers and registers of 32-bit programs.
bool syscall_perform_legacy(const struct emulation *call);
