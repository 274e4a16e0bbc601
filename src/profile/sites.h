// Where in a function its cost lies: by line, or by instruction.
#pragma once

#include "profile/graph.h"

// The function's own cost at a location, or its calls from there to one function.
struct site {
	struct location location; // Its names are the profile's.
	uint32_t callee;	  // A row, or NO_ROW.
	uint64_t count;		  // Of calls.
	uint64_t cost;		  // As for an arc, calls nested in others add nothing.
};

typedef ARRAY_OF(struct site) site_list;

// Sorted by address, or else with no addresses and by file and line; a location's own costs come
// before its calls. The graph is by function. The caller frees the items.
site_list sites_of(const struct graph *graph, uint32_t row, size_t event, bool by_address);
