// Works out, from the engine's counters, how often each instruction ran and what each arc cost.
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "channel/session.h"

// The threads to add up. They are stopped, or their process is dead.
struct slot_set {
	const struct session *session;
	const struct slot *const *slots;
	size_t count;
	bool killed; // Threads were stopped with no warning, so counts may be a little short.
};

struct position_count {
	int64_t runs;
	int64_t repeats; // The iterations of a string instruction.
};

struct tally {
	struct fragment_flow *fragments;
	ARRAY_OF(struct departure) departures; // The first is unused.
	struct position_count *positions;      // Room for the result of tally_positions().
	int64_t *flows;			       // For each edge of the flow: how often it was taken.
	struct counter *arcs;		       // Two for each arc, with the open calls included.
	struct counter *counters;	       // For each counter of an edge.
	int64_t total, blocks;
	bool has_negative_runs;
	struct event_row *arc_events; // As `arcs`; NULL unless something is simulated.
};

// Fails if the counters and the threads' running totals disagree.
struct error *tally_count(const struct slot_set *set, struct tally *out);
void tally_free(struct tally *tally);

bool tally_has_run(const struct tally *tally, uint32_t fragment);

// Of a fragment that has run: the cost of all its instructions. It is 0 if one of them has repeats,
// or fewer runs than none, as it can after SIGKILL.
int64_t tally_plain_cost(const struct tally *tally, uint32_t fragment);

// The counts of a fragment's instructions, and zeros for its end. They last until the next call.
const struct position_count *tally_positions(const struct session *session,
					     const struct tally *tally, uint32_t fragment);

// What the threads' running totals say, which takes no time. The threads are not killed.
int64_t tally_running_total(const struct slot_set *set);

// The inclusive cost of each open frame of the slot, so far. The caller frees them.
int64_t *tally_open_costs(const struct session *session, const struct slot *slot);

// Adds the simulated events that every run of the position's instruction has.
void tally_add_work(const struct session *session, uint32_t position, int64_t runs,
		    int64_t events[SIMULATED_EVENTS]);
