// Turns a flow with cycles into one without, in which each link into a cycle keeps its cost.
//
// What enters a cycle is spent on its members' own costs and on the links that leave it; the links
// within it only repeat that. So each member at which the cycle is entered gets a copy of the
// cycle, with no link that leads back. The copies divide the members' costs among them, and pass
// each share on to the original member, which keeps its own cost and the cycle's exits.
#pragma once

#include "profile/flow.h"

struct unrolled {
	struct flow flow;	      // Analyzed. Its first nodes are the originals.
	ARRAY_OF(uint32_t) originals; // For each node.
};

// The flow is analyzed. A share of less than `finest` of the event is not divided further.
struct unrolled unroll(const struct flow *flow, size_t event, uint64_t finest);
void unrolled_free(struct unrolled *unrolled); // For CLEANUP.
