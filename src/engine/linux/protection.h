// The protection of the program's pages: mprotect, and the personality READ_IMPLIES_EXEC.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// For a protection that the program asks for: what it gets, and what the kernel is asked for. The
// translator must be able to read whatever can run.
int protection_granted(int protection);
int protection_for_kernel(int protection);

// Returns whether it has made the call.
bool protection_syscall(long number, const uint64_t arguments[6], long *result);
