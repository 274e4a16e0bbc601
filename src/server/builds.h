// Two builds of a program mostly lie at two paths, and are still one choice among the libraries.
#pragma once

#include "profile/profile.h"

// Gives each object that only the old profile has the path of its counterpart in the new one: that
// with its base name, or else with most of its functions.
void builds_align(struct profile *old, const struct profile *new);
