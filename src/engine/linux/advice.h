// The calls that change what mappings hold or allow, but not where they are: madvise, mseal and
// the requests of userfaultfd.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Returns whether it has made the call.
bool advice_syscall(long number, const uint64_t arguments[6], long *result);

// With the lock held, before a fork and in its child.
void advice_check_fork(void);
void advice_after_fork(void);
