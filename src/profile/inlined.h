// Lets inlined functions stand as functions of their own, in a profile that knows their chains.
//
// Each inlining in a function becomes a *copy*: a function with the inlining's lines, which the
// code around it calls 0 times. Stacks gain the copies as frames.
#pragma once

#include "profile/profile.h"

// Does nothing if the profile has copies already, or no chains.
void inlined_expand(struct profile *profile);

// The reverse, also after a focus.
void inlined_collapse(struct profile *profile);

// For a profile with no copies: moves the cost of the flagged inlinings to the lines that call
// them. The flags are by the inlinings' numbers.
void inlined_hide(struct profile *profile, const bool *is_hidden);
