// Moves the test of a fragment's first fetch to those of its edges that need it.
//
// Most branches stay in a line that their own fragment has just fetched. Where the edge that finds
// a fragment is such a one, the fragment has no test, and a later edge brings its own if it must.
#pragma once

#include "probes/simulation/access_order.h"

// Takes the first fetch out of the order, if it can.
void first_fetch_omit(const struct builder *builder, struct access_order *order);

// Returns whether a counted edge must make the target's first fetch. The flags are dead then.
bool first_fetch_is_owed(uint32_t source, uint32_t position, uint32_t target, struct access *fetch);
