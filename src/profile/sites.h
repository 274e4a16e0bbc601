// Where in a function its cost lies: by line, or by instruction.
#pragma once

#include "profile/graph.h"

#define INLINED_CALLEE (NO_ROW - 1)

// The function's own cost at a location, or its calls from there to one function. The cost of an
// inlined callee is in other sites too.
struct site {
	struct location location; // Its names are the profile's.
	uint32_t callee;	  // A row, INLINED_CALLEE or NO_ROW.
	uint64_t count;		  // Of calls.
	uint64_t cost;		  // As for an arc, calls nested in others add nothing.
	uint32_t inlined_callee;  // Its name.
};

typedef ARRAY_OF(struct site) site_list;

// For each row of a graph, a linked list of some of an array's items. NO_ROW ends a list.
struct row_lists {
	uint32_t *first, *next;
};

// With this, listing a function takes time only for what is in it. It borrows a graph by function.
struct site_finder {
	const struct graph *graph;
	struct row_lists costs, calls,
		arcs;	  // By the function that has the cost, or makes the call.
	uint64_t *limits; // Scratch, for each row.
};

struct site_finder site_finder_new(const struct graph *graph);
void site_finder_free(struct site_finder *finder); // For CLEANUP too.

// Sorted by address, or else with no addresses and by file and line; a location's own costs come
// before its calls. Only the latter has inlined callees. The caller frees the items.
site_list sites_of(struct site_finder *finder, uint32_t row, size_t event, bool by_address);

const char *site_callee_name(const struct graph *graph, const struct site *site);
bool site_calls_inlined(const struct graph *graph, const struct site *site);
