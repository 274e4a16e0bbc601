// The program's RLIMIT_AS and RLIMIT_DATA. The kernel would count the translator's memory against
// them, so the engine keeps them itself, and applies them to the program's mappings alone.
#pragma once

#include "engine/linux/mapping_table.h"

#include <sys/resource.h>

struct memory_limits {
	struct rlimit address_space, data;
};

// Returns the kernel's limits, and raises each to its hard limit for the engine's sake.
struct memory_limits memory_limits_take_over(void);

// Returns whether it has made the call.
bool memory_limits_syscall(struct memory_limits *limits, long number, const uint64_t arguments[6],
			   long *result);

// With the lock held: whether the calling thread's process may add so much in place of so much.
bool memory_limits_allow(struct mapping_totals added, struct mapping_totals replaced);

bool memory_limits_are_set(const struct memory_limits *limits);

// Puts the limits in the kernel, for a program that will run natively. A hard limit cannot be
// raised again, so those are set only if `is_final`.
void memory_limits_hand_back(const struct memory_limits *limits, bool is_final);
