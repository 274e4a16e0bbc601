// mlockall and munlockall, for the program's mappings alone. The kernel would also lock the
// translator's, and fill them with pages.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Returns whether it has made the call.
bool memory_locks_syscall(long number, const uint64_t arguments[6], long *result);

// Locks a new mapping if the program has asked for that. Returns false if that exceeds its limit.
bool memory_locks_apply(uint64_t start, uint64_t size);

void memory_locks_after_fork(void);
