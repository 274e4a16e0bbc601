// Makes each function's stacks add up to its costs, which were counted separately.
//
// They differ after rounding, after a thread was killed, and where the tree of stacks was full.
#pragma once

#include "profile/profile.h"

// Returns whether they agreed already.
bool stack_balance(struct profile *profile);
