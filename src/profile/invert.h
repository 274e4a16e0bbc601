// Turns a call tree upside down: functions are at the top, and their callers below them.
#pragma once

#include "base/error.h"
#include "profile/tree.h"

// Each node of the result has the own cost, and the calls, that the function at its top had when it
// was reached that way; its own and its inclusive cost are the same. Only `most_levels` are made,
// and nothing under a node that costs less than `least_cost`. It is an error if that is too much.
struct error *tree_invert(const struct tree *tree, size_t event, uint64_t least_cost,
			  size_t most_levels, struct tree **out);
