// Follows what the program writes to /tmp/perf-PID.map, where a runtime names its generated code.
//
// A new line about an address means that another function has taken it. The collector reads the
// names; the engine only keeps the functions apart.
#pragma once

#include <stdint.h>

// For every system call that has been passed to the kernel. The lock is not held.
void perf_map_after_syscall(long number, const uint64_t arguments[6], long result);
