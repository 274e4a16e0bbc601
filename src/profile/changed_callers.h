// Under which callers a function changed, for two profiles that have stacks.
#pragma once

#include "profile/comparison.h"

// The function's figures where it was reached through this caller, and through the nearest ones of
// lower depth that stand before it in the list. A direct caller has depth 0.
struct changed_caller {
	const struct match *match;
	uint32_t depth;
	uint64_t values[SIDES]; // What the comparison ranks by.
	uint64_t calls[SIDES];
};

typedef ARRAY_OF(struct changed_caller) changed_caller_list;

bool changed_callers_are_known(const struct comparison *comparison);

// A tree, depth first, of the callers with a notable share of the change. It goes up only as far as
// that tells more. The caller frees the items.
changed_caller_list changed_callers_find(const struct comparison *comparison,
					 const struct match *function);
