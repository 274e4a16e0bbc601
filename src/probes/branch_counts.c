#include "probes/branch_counts.h"

#include "engine/cache/saved_state.h"
#include "engine/collector.h"
#include "engine/mode.h"
#include "engine/probe.h"
#include "engine/x86/builder.h"
#include "probes/flow.h"
#include "runtime/map.h"
#include "runtime/memory.h"

// Fewer runs than this say too little to keep a fragment from being studied again.
#define ENOUGH_RUNS 32
#define DEEPEST_STUDY 48

// The heads of a fragment's lists of edges, or an edge's successors in them.
struct edge_links {
	uint32_t out, in;
};

struct fragment_study {
	struct edge_links first;
	bool is_done;
};

static struct fragment_study *studies;
static struct edge_links *next_edges;
static struct map followed; // (branch, low half of its successor) to a count.

static void make_tables(void)
{
	if (studies)
		return;
	studies = pages_map(MAX_FRAGMENTS * sizeof(*studies));
	next_edges = pages_map(MAX_EDGES * sizeof(*next_edges));
}

SAVED_STATE
{
	make_tables();
	SAVED_ROWS(studies, session->count.fragments);
	SAVED_ROWS(next_edges, session->count.edges);
	saved_map(&followed);
}

void branch_counts_add_edge(uint32_t row)
{
	const struct edge *edge = &session->edges[row];
	if (!mode_inlines() || edge->kind > EDGE_DERIVED)
		return;
	make_tables();
	next_edges[row].out = studies[edge->source].first.out;
	studies[edge->source].first.out = row;
	if (edge->kind == EDGE_COUNTED && edge->target) {
		next_edges[row].in = studies[edge->target].first.in;
		studies[edge->target].first.in = row;
	}
}

void branch_counts_forget_code(void)
{
	if (studies)
		pages_clear(studies, MAX_FRAGMENTS * sizeof(*studies));
}

uint32_t probe_times_followed(uint64_t branch, uint64_t successor)
{
	return map_get(&followed, branch, successor);
}

// Control has gone from the instruction before the position to the successor.
static void record(uint32_t fragment, uint32_t position, uint64_t successor, int64_t times)
{
	if (times <= 0 || !position || studies[fragment].is_done ||
	    !cache_position(fragment, position - 1)->is_conditional)
		return;
	uint64_t branch = cache_address_of(fragment, position - 1);
	map_put(&followed, branch, successor,
		MIN(probe_times_followed(branch, successor) + times, INT32_MAX));
}

static int64_t count_of(const struct slot *slot, uint32_t edge)
{
	const struct counter *counter =
		slot_part(slot, flow_counter_offset(session->edges[edge].counter));
	return counter->count;
}

// Returns how often the fragment was entered by anything but a counted edge.
static int64_t study(const struct slot *slot, uint32_t fragment, unsigned depth)
{
	int64_t departures[MOST_STEPS + 1] = { 0 };
	for (uint32_t row = studies[fragment].first.out; row; row = next_edges[row].out) {
		const struct edge *edge = &session->edges[row];
		if (edge->kind == EDGE_DERIVED && depth == DEEPEST_STUDY)
			continue;
		int64_t flow = edge->kind == EDGE_DERIVED ? study(slot, edge->target, depth + 1)
							  : count_of(slot, row);
		departures[edge->position] += flow;
		if (edge->target)
			record(fragment, edge->position, session->fragments[edge->target].address,
			       flow);
	}
	int64_t runs = 0;
	for (uint32_t position = session->fragments[fragment].length + 1; position--;) {
		record(fragment, position, cache_address_of(fragment, position), runs);
		runs += departures[position];
	}
	studies[fragment].is_done |= runs >= ENOUGH_RUNS;
	for (uint32_t row = studies[fragment].first.in; row; row = next_edges[row].in)
		runs -= count_of(slot, row);
	return MAX(runs, 0);
}

void probe_study_branches(const struct slot *slot, uint32_t fragment)
{
	if (studies && mode_counts() && fragment && !studies[fragment].is_done)
		study(slot, fragment, 0);
}
