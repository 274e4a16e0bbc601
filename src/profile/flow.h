// Cost as it flows from callers to callees, among nodes that stand for whatever the user chooses.
//
// What enters a node, or starts there, equals its own cost plus what leaves it. That holds under
// recursion too, where the links of a cycle count the same work repeatedly.
#pragma once

#include "profile/profile.h"

// A called function's cost may exceed what its callers paid by 1 part in so many, from rounding.
#define ROUNDING_SHARE 100

struct flow_link {
	uint32_t from, to;
	uint64_t count;
};

// For each node, the indexes of its links.
struct flow_index {
	uint32_t *start, *links;
};

struct flow {
	size_t node_count, event_count;
	uint64_t *self;
	ARRAY_OF(struct flow_link) links;
	ARRAY_OF(uint64_t) link_amounts;
	struct names link_numbers;

	// These come from flow_analyze().
	struct flow_index out, in; // Without links from a node to itself.
	uint64_t *through;	   // A node's own cost, plus what goes out.
	uint64_t *started;	   // The part of that which does not come in.
	uint32_t *order;	   // Callers before callees, but for links that close a cycle.
	uint32_t *rank;		   // Each node's place in that order.
	uint32_t *cycle; // Nodes that reach each other share a number; callers' are lower.
	uint32_t *cycle_size;
};

struct flow flow_new(size_t node_count, size_t event_count);
void flow_grow(struct flow *flow, size_t node_count); // Before it is analyzed.
void flow_free(struct flow *flow);		      // For CLEANUP too.

// Of a profile's costs and calls. With no `node_of`, each of its functions is a node.
struct flow flow_of_profile(const struct profile *profile, const uint32_t *node_of,
			    size_t node_count);

// Returns the link's index; one pair of nodes has one link. `amounts` may be NULL.
uint32_t flow_add_link(struct flow *flow, uint32_t from, uint32_t to, uint64_t count,
		       const uint64_t *amounts);

// Cycles are entered by the links that carry most of the event.
void flow_analyze(struct flow *flow, size_t event);

// Of any of the flow's tables that have a row for each node or link.
static inline uint64_t *flow_row(const struct flow *flow, uint64_t *table, uint32_t row)
{
	return table + row * flow->event_count;
}

static inline uint64_t *flow_link_amounts(const struct flow *flow, uint32_t link)
{
	return flow_row(flow, flow->link_amounts.items, link);
}

static inline bool flow_is_in_cycle(const struct flow *flow, uint32_t node)
{
	return flow->cycle_size[flow->cycle[node]] > 1;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `link` is a name that is declared here.
#define FLOW_FOR_EACH(link, index, node)                                 \
	for (const uint32_t *link = (index).links + (index).start[node]; \
	     link < (index).links + (index).start[(node) + 1]; link++)
// NOLINTEND(bugprone-macro-parentheses)

// Takes the share `part / whole` out of what is left, or all of it if the part is the whole. Taking
// each part in turn, from a whole that shrinks by it, loses nothing to rounding.
static inline uint64_t take_share(uint64_t *left, uint64_t part, unsigned __int128 whole)
{
	uint64_t share = part >= whole ? *left : (unsigned __int128)*left * part / whole;
	*left -= share;
	return share;
}
