// The viewer's files under one set of filters, with one entry for each function of either.
#pragma once

#include "profile/tree.h"
#include "server/viewer.h"

typedef ARRAY_OF(uint32_t) id_list;

// Parts, threads and objects have the viewer's numbers.
struct filters {
	const char *event;     // NULL for the first.
	uint32_t part, thread; // Or NO_ID.
	id_list hidden_objects;
	struct window window;
	bool shows_inlined; // As functions of their own, if viewer_has_inlined().
};

struct amounts {
	uint64_t self, inclusive, calls;
};

struct entry {
	uint32_t id;
	struct amounts amounts[SIDES];
	const struct row *row; // One of its rows in the new graph; or NULL.

	bool is_recursion; // Of a caller or a callee.
	bool has_shares;   // Of the change in own cost, as in a struct change.
	int64_t from_calls, from_cost_per_call;
};

typedef ARRAY_OF(struct entry) entry_list;

struct selected_side {
	struct profile *filtered; // NULL if the document's serves as it is.
	struct graph *graph;
	struct tree *tree; // See selection_tree().
	uint32_t *cycles;  // See selection_is_recursion().
	size_t event;
	uint32_t *id_of_row;
};

struct selection {
	char *key;
	struct selected_side sides[SIDES];
	entry_list entries;	 // In the order of their ids.
	struct summary *summary; // See selection_summary().
};

struct filters filters_none(const struct viewer *viewer);

// The viewer keeps the last few. This one lives at least until the next call.
struct error *selection_find(struct viewer *viewer, const struct filters *filters,
			     struct selection **out);
void selection_free(struct selection *selection);

const struct entry *selection_entry(const struct selection *selection, uint32_t id); // Or NULL.

// These are made when they are first needed. The summary is of the new file's timeline, and has
// only its timings.
const struct tree *selection_tree(struct selection *selection, enum side side);
struct error *selection_summary(struct viewer *viewer, const struct filters *filters,
				struct selection *selection, const struct summary **out);

// Whether the arc's callee leads back to its caller.
bool selection_is_recursion(struct selection *selection, enum side side,
			    const struct graph_arc *arc);

// Whether the filters keep this track of the new file's timeline.
bool filters_keep_track(struct viewer *viewer, const struct filters *filters, uint32_t track);

// Sorts by id, and adds up the entries of each.
void entries_merge(entry_list *entries);

// What entries are ranked by: an amount, or with two files the size of its change.
static inline uint64_t distance_between(uint64_t old, uint64_t new)
{
	return old > new ? old - new : new - old;
}
