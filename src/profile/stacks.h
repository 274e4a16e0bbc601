// Whole call stacks, as traces and samples have them.
#pragma once

#include "profile/profile.h"

// The index of the stack that is `parent`, or NO_STACK, with the function on top. A new one has no
// cost and no calls; the caller adds to profile->stacks.items[index].calls and to its amounts.
uint32_t stacks_push(struct profile *profile, uint32_t part, uint32_t parent, uint32_t function);

static inline uint64_t *stacks_amounts(const struct profile *profile, uint32_t stack)
{
	return profile_amounts(profile, profile->stacks.items[stack].amounts);
}
