// The call tree of a graph by function: true if the profile has stacks, and estimated if not.
//
// An estimate divides each function's cost and calls among its callers, in proportion to what they
// paid for it. Totals, each function's own cost, and the cost of each call that is in no cycle stay
// exact. Direct recursion is one node.
#pragma once

#include "profile/graph.h"

#define TREE_ROOT 0

// A node's parent has a lower index.
struct tree_node {
	uint32_t parent, row; // The root has NO_ROW.
	uint32_t first_child, child_count;
	uint64_t calls;
};

// It borrows from the graph, and is immutable.
struct tree {
	const struct graph *graph;
	bool is_estimated;
	ARRAY_OF(struct tree_node) nodes;
	uint32_t *children; // From `first_child` on: the node's children, costliest first.
	ARRAY_OF(uint64_t) self;
	uint64_t *inclusive;
	struct row_index node_index; // Only while it is built.
};

// The event orders children, and decides which paths an estimate keeps apart.
struct tree *tree_new(const struct graph *graph, size_t event);
void tree_free(struct tree **tree); // For CLEANUP; accepts NULL.

// A sentence on what in the tree is estimated; or NULL.
const char *tree_note(const struct tree *tree);

// One amount for each event.
static inline uint64_t *tree_self(const struct tree *tree, uint32_t node)
{
	return tree->self.items + node * tree->graph->profile->events.count;
}

static inline uint64_t *tree_inclusive(const struct tree *tree, uint32_t node)
{
	return tree->inclusive + node * tree->graph->profile->events.count;
}

// Visits nodes depth first, costliest first, without the root; its children have depth 0. `visit`
// returns whether to go on into the node's children.
typedef bool tree_visitor(void *context, uint32_t node, size_t depth);
void tree_walk(const struct tree *tree, tree_visitor *visit, void *context);

// For building a tree.
struct tree *tree_begin(const struct graph *graph);		       // With only its root.
uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t row); // Finds or adds it.
void tree_finish(struct tree *tree, size_t event); // After its inclusive costs are set.
