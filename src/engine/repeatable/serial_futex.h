// Futexes under --threads=serial. A plain wait on a private futex takes place in the engine, which
// is quick. All others take place in the kernel: those on shared futexes, which another process or
// the end of a thread can wake, those with priority inheritance, and those on several words.
#pragma once

#include "engine/repeatable/program_call.h"

void serial_futex_reset(void);

// Returns false for any other system call. The thread need not be scheduled, and has no lock.
bool serial_futex_syscall(const struct program_call *call, long *result);
