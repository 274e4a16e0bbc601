// Brings a profile's costs and calls into line with its stacks, after a filter has changed those.
#pragma once

#include "profile/profile.h"

// Each function's own cost, and the calls of each pair of functions, become what the stacks say.
// Within a function the places keep their proportions, and a note says so if that is an estimate.
void fit_to_stacks(struct profile *profile);
