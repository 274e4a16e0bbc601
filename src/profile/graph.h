// A profile as a reader sees it: one row for each function, or for each line, file and so on.
//
// Inclusive costs count recursive work once, and never exceed the total. A graph borrows from its
// profile, which must not change meanwhile. It is immutable: threads share it freely.
#pragma once

#include "profile/folding.h"

enum grouping {
	BY_FUNCTION,
	BY_INLINED, // By the innermost inlined function. With copies, it is BY_FUNCTION.
	BY_LINE,
	BY_FILE,
	BY_OBJECT,
	// The rest group the profile's parts.
	BY_THREAD,
	BY_PART,
	BY_PROCESS,
	BY_COMMAND,
	BY_BENCHMARK,
};

#define INLINED_MARK "[inlined]"

// Names hold whatever bytes the profile had; unknown ones are UNKNOWN_NAME.
struct row {
	const char *name, *object, *file;
	const char *function; // By line: whose line it is. Otherwise NULL.
	uint32_t line;
	uint64_t calls;
	uint64_t *self, *inclusive; // One for each event.
	bool is_inlined;
	bool is_bound;		    // In a cycle, the inclusive cost may be known only from above.
	struct histogram durations; // Empty but for the functions of a trace.
};

// All calls from one function to another. Calls nested in others of the arc add only to the count.
struct graph_arc {
	uint32_t caller, callee;
	uint64_t count;
	uint64_t *inclusive;
};

struct graph {
	const struct profile *profile;
	enum grouping grouping;
	struct folding folding; // By function, its rows are the graph's.
	uint64_t totals[MOST_EVENTS];
	bool is_from_stacks; // Or else from costs and calls.
	bool has_calls;	     // Whether rows know how often they were called.

	ARRAY_OF(struct row) rows;
	ARRAY_OF(struct graph_arc) arcs; // Only by function.
	uint32_t *row_of_item;		 // For each of the profile's stacks, or else of its costs.

	struct names texts;
	uint64_t *row_amounts, *arc_amounts;
};

struct graph *graph_new(const struct profile *profile, enum grouping grouping);
void graph_free(struct graph **graph); // For CLEANUP; accepts NULL.

enum ranking {
	RANK_SELF,
	RANK_INCLUSIVE,
	RANK_CALLS,
	// By the durations of a trace's functions.
	RANK_MAX,
	RANK_P99,
};

// The indexes of all rows, greatest first, and by name among equals. The caller frees them.
uint32_t *graph_rank(const struct graph *graph, enum ranking ranking, size_t event);

// An order by name, object and file, which does not depend on the order of the files read.
int row_order(const struct row *a, const struct row *b);
