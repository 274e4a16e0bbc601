// What changed between two graphs in one event, and why.
#pragma once

#include "profile/matching.h"
#include "profile/runs.h"

struct change {
	const struct match *match;
	uint64_t self[SIDES], calls[SIDES];
	uint64_t inclusive[SIDES]; // Not for the changes of a part.

	// The change in own cost, split: what the change in calls comes to at the old cost of a
	// call, and the rest. A function that is new or gone changed by its counted calls.
	__int128 from_calls, from_cost_per_call;
};

struct change_set {
	const char *label; // Of a benchmark or a named part; NULL for the whole.
	uint64_t totals[SIDES];
	uint64_t *event_totals[SIDES]; // For each event of that side's profile.
	bool is_in[SIDES], has_cost[SIDES];
	struct run_facts runs[SIDES];
	ARRAY_OF(struct change) changes; // Of the rows that changed, the largest change first.
	ARRAY_OF(struct change) unchanged;
};

// It borrows from the graphs.
struct comparison {
	const struct graph *graphs[SIDES];
	size_t events[SIDES];
	enum ranking ranking;
	struct matching matching;
	struct change_set whole;
	ARRAY_OF(struct change_set) parts; // In the order in which they were read.
	bool is_suite; // Whether those are benchmarks. Otherwise they are dumps with one label.
	struct names notes; // Sentences about what makes the two sides hard to compare.
};

// The graphs have the same grouping. `events` has the event's index in each.
struct comparison *comparison_new(const struct graph *const graphs[SIDES],
				  const size_t events[SIDES], enum ranking ranking, bool is_suite);
void comparison_free(struct comparison **comparison); // For CLEANUP; accepts NULL.

static inline const char *comparison_part_word(const struct comparison *comparison)
{
	return comparison->is_suite ? "benchmark" : "part";
}

static inline __int128 difference(const uint64_t values[SIDES])
{
	return (__int128)values[NEW] - values[OLD];
}

static inline uint64_t size_of_change(const uint64_t values[SIDES])
{
	return MAX(values[OLD], values[NEW]) - MIN(values[OLD], values[NEW]);
}

// What the ranking looks at.
const uint64_t *change_values(const struct change *change, enum ranking ranking);
