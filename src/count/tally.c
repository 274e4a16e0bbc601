// An instruction ran as often as control left its fragment after it. Most ways out have a counter.
// A derived edge carried whatever left its target and came by no counted edge; targets are newer
// than their sources, so one pass from the newest fragment back finds them all.
#include "count/tally.h"

#include "base/memory.h"
#include "count/counters.h"

#include <inttypes.h>
#include <string.h>

struct fragment_flow {
	union {
		int64_t counted_in;
		int64_t plain_cost; // Takes its place once the flow is known.
	};
	uint32_t derived_by;	 // An edge.
	uint32_t last_departure; // 0 if the fragment has not run.
};

// How often control left a fragment at one position. Lists of these take far less memory than a
// count for each position would.
struct departure {
	int64_t times;
	uint32_t earlier; // Of the same fragment.
	uint16_t position;
	bool repeats; // Control went back to the string instruction at the position.
};

static void add_to_list(struct tally *tally, uint32_t fragment, struct departure departure)
{
	if (!departure.times)
		return;
	departure.earlier = tally->fragments[fragment].last_departure;
	tally->fragments[fragment].last_departure = tally->departures.count;
	ARRAY_ADD(tally->departures, departure);
}

static void add_departures(struct tally *tally, uint32_t fragment, uint16_t position, int64_t times)
{
	add_to_list(tally, fragment, (struct departure){ times, .position = position });
}

// A thread that stands in a fragment, or has a call open from one, has left it for now.
static void add_unfinished(const struct session *session, const struct slot *slot,
			   struct tally *tally)
{
	if (!slot_is_running(slot) && slot->fragment)
		add_departures(tally, slot->fragment, slot->position, 1);
	for (size_t i = 0; i < slot_depth(slot); i++) {
		const struct frame *frame = &slot_frames(slot)[i];
		const struct arc *arc = &session->arcs[frame_arc(frame)];
		if (arc->fragment)
			add_departures(tally, arc->fragment, arc->position, frame_calls(frame));
	}
}

bool tally_has_run(const struct tally *tally, uint32_t fragment)
{
	return tally->fragments[fragment].last_departure;
}

// Fills tally->positions, and returns how often the fragment was entered.
static int64_t spread_departures(const struct session *session, const struct tally *tally,
				 uint32_t fragment)
{
	struct position_count *counts = tally->positions;
	uint32_t length = session->fragments[fragment].length;
	memset(counts, 0, (length + 1) * sizeof(*counts));
	for (uint32_t i = tally->fragments[fragment].last_departure; i;) {
		const struct departure *departure = &tally->departures.items[i];
		struct position_count *count = &counts[departure->position];
		*(departure->repeats ? &count->repeats : &count->runs) += departure->times;
		i = departure->earlier;
	}
	int64_t later = 0;
	for (uint32_t i = length + 1; i--;) {
		int64_t departures = counts[i].runs;
		counts[i].runs = later;
		later += departures;
	}
	return later;
}

const struct position_count *tally_positions(const struct session *session,
					     const struct tally *tally, uint32_t fragment)
{
	spread_departures(session, tally, fragment);
	return tally->positions;
}

static uint32_t counter_of_inlined(const struct fragment *fragment)
{
	return 2 * fragment->inlined + context_is_nested(fragment->context);
}

int64_t tally_plain_cost(const struct tally *tally, uint32_t fragment)
{
	return tally->fragments[fragment].plain_cost;
}

// Adds the fragment's cost to the total, and to its inlined call. Returns its entries.
static int64_t add_fragment(const struct session *session, struct tally *tally, uint32_t fragment)
{
	const struct fragment *row = &session->fragments[fragment];
	const struct position *positions = &session->positions[row->first_position];
	const struct position_count *counts = tally->positions;
	int64_t entries = spread_departures(session, tally, fragment);
	int64_t cost = 0, blocks = 0, signs = 0, repeats = 0;
	for (uint32_t i = 0; i < row->length; i++) {
		signs |= counts[i].runs;
		repeats |= counts[i].repeats;
		cost += counts[i].runs * position_cost(&positions[i]) + counts[i].repeats;
		blocks += counts[i].runs * positions[i].ends_block;
	}
	tally->total += cost;
	tally->blocks += blocks;
	tally->has_negative_runs |= signs < 0;
	tally->fragments[fragment].plain_cost = signs < 0 || repeats ? 0 : cost;
	if (row->inlined)
		tally->arcs[counter_of_inlined(row)].sum += cost;
	return entries;
}

static void count_runs(const struct slot_set *set, struct tally *tally)
{
	const struct session *session = set->session;
	uint32_t fragments = session->count.fragments, edges = session->count.edges;
	const struct counter *counters = tally->counters = counters_sum(
		set,
		simulation_is_wanted(&session->settings.simulation) ? SLOT_SIMULATION_COUNTERS
								    : SLOT_COUNTERS,
		session->count.counters);
	tally->arcs = counters_sum(set, SLOT_ARCS, 2ul * session->count.arcs);
	struct fragment_flow *flows = tally->fragments = allocate(fragments, sizeof(*flows));
	tally->positions = reallocate(NULL, UINT16_MAX + 1, sizeof(*tally->positions));
	tally->departures.capacity = edges + 1;
	tally->departures.items = reallocate(NULL, edges + 1, sizeof(struct departure));
	tally->departures.count = 1;
	tally->flows = allocate(edges, sizeof(*tally->flows));

	for (uint32_t i = 1; i < edges; i++) {
		const struct edge *edge = &session->edges[i];
		if (edge->kind > EDGE_REPEATS)
			continue;
		if (edge->source >= fragments || edge->target >= fragments)
			continue; // The process was killed while it translated.
		if (edge->kind == EDGE_DERIVED) {
			flows[edge->target].derived_by = i;
		} else if (edge->kind == EDGE_REPEATS) {
			add_to_list(tally, edge->source,
				    (struct departure){ counters[edge->counter].sum,
							.position = edge->position,
							.repeats = true });
		} else {
			tally->flows[i] = counters[edge->counter].count;
			add_departures(tally, edge->source, edge->position, tally->flows[i]);
			flows[edge->target].counted_in += tally->flows[i];
		}
	}
	for (size_t i = 0; i < set->count; i++)
		add_unfinished(session, set->slots[i], tally);

	for (uint32_t fragment = fragments; fragment-- > 1;) {
		const struct fragment_flow *flow = &flows[fragment];
		int64_t derived = -flow->counted_in;
		if (flow->last_departure)
			derived += add_fragment(session, tally, fragment);
		if (!flow->derived_by || !derived)
			continue;
		const struct edge *edge = &session->edges[flow->derived_by];
		tally->flows[flow->derived_by] = derived;
		add_departures(tally, edge->source, edge->position, derived);
	}
}

// How many instructions the slot's threads have run.
static int64_t executed_by(const struct session *session, const struct slot *slot)
{
	if (slot_is_running(slot)) {
		// The running total died with its register.
		CLEANUP(tally_free) struct tally own = { 0 };
		count_runs(&(struct slot_set){ session, &slot, 1, true }, &own);
		return own.total;
	}
	return session_executed_by(session, slot);
}

int64_t *tally_open_costs(const struct session *session, const struct slot *slot)
{
	int64_t *costs = allocate(slot_depth(slot), sizeof(*costs));
	int64_t total = executed_by(session, slot) - (int64_t)slot->hidden -
			session_pending_in_calls(session, slot);
	for (size_t i = slot_depth(slot); i--;) {
		const struct frame *frame = &slot_frames(slot)[i];
		const struct arc *arc = &session->arcs[frame_arc(frame)];
		costs[i] = MAX(total - (int64_t)frame->start, 0);
		// A root is a signal handler, whose cost the frames under it do not include.
		total += arc->caller ? arc->pending * frame_calls(frame) : -costs[i];
	}
	return costs;
}

static void add_open_calls(const struct session *session, const struct slot *slot,
			   struct tally *tally)
{
	CLEANUP(free_memory) int64_t *costs = tally_open_costs(session, slot);
	for (size_t i = 0; i < slot_depth(slot); i++) {
		const struct frame *frame = &slot_frames(slot)[i];
		tally->arcs[frame_counter(frame)].sum += costs[i] * frame_calls(frame);
		tally->arcs[frame_counter(frame)].count += frame_calls(frame);
	}
}

// An inlined call was made as often as an edge led into it from its caller. The cost of its
// fragments is known by now, and its own calls have later arcs.
static void derive_inlined_calls(const struct session *session, struct tally *tally)
{
	uint32_t fragments = session->count.fragments;
	for (uint32_t i = 1; i < session->count.edges; i++) {
		const struct edge *edge = &session->edges[i];
		if (!tally->flows[i] || !edge->target || edge->target >= fragments)
			continue;
		const struct fragment *target = &session->fragments[edge->target];
		if (target->inlined && session->arcs[target->inlined].inlined_in ==
					       session->fragments[edge->source].inlined)
			tally->arcs[counter_of_inlined(target)].count += tally->flows[i];
	}
	for (uint32_t i = session->count.arcs; i-- > 1;) {
		const struct arc *arc = &session->arcs[i];
		if (arc->inlined_in)
			tally->arcs[2 * arc->inlined_in + context_is_nested(arc->caller)].sum +=
				tally->arcs[2 * i].sum + tally->arcs[2 * i + 1].sum;
	}
}

int64_t tally_running_total(const struct slot_set *set)
{
	int64_t total = 0;
	for (size_t i = 0; i < set->count; i++)
		total += executed_by(set->session, set->slots[i]);
	return total;
}

static struct error *check(const struct slot_set *set, const struct tally *tally)
{
	const struct session *session = set->session;
	bool negative = tally->has_negative_runs;
	for (uint32_t i = 0; i < 2 * session->count.arcs; i++)
		negative |= tally->arcs[i].sum < 0 || tally->arcs[i].count < 0;
	int64_t expected = tally_running_total(set);
	if (!negative && tally->total == expected)
		return NULL;
	return error_new("internal error: the counters %s %" PRId64
			 " instructions, and the threads say %" PRId64
			 "; no profile is written, since it would be wrong",
			 negative ? "go below zero on their way to" : "add up to", tally->total,
			 expected);
}

// Closes the slot's frames as the engine would, and adds up all the events of its threads.
static void add_open_events(const struct session *session, const struct slot *slot,
			    struct tally *tally, int64_t all[SIMULATED_EVENTS])
{
	int64_t totals[SIMULATED_EVENTS];
	memcpy(totals, slot->events, sizeof(totals));
	if (!slot_is_running(slot) && slot->fragment)
		events_add_work(totals, session_work_at(session, slot->fragment, slot->position),
				1);
	for (size_t i = slot_depth(slot), roots = slot->open_roots; i--;) {
		const struct frame *frame = &slot_frames(slot)[i];
		const struct arc *arc = &session->arcs[frame_arc(frame)];
		if (arc->caller) {
			events_add(tally->arc_events[frame_counter(frame)].events, totals,
				   frame_calls(frame));
		} else if (roots) {
			events_add(all, totals, 1);
			memcpy(totals, slot_root_events(slot)[--roots].events, sizeof(totals));
			events_add(all, totals, -1);
		}
		if (arc->fragment)
			events_add_work(totals,
					session_work_at(session, arc->fragment, arc->position),
					frame_calls(frame));
	}
	events_add(all, totals, 1);
	events_add(all, slot->hidden_events, 1);
}

// Adds the events that every run of an instruction has to the inlined calls, and takes them from
// those that are yet to be explained.
static void add_work(const struct session *session, struct tally *tally, uint32_t fragment,
		     int64_t unexplained[SIMULATED_EVENTS])
{
	const struct fragment *row = &session->fragments[fragment];
	const struct position_count *counts = tally_positions(session, tally, fragment);
	for (uint32_t i = 0; i < row->length; i++) {
		tally_add_work(session, row->first_position + i, -counts[i].runs, unexplained);
		if (row->inlined)
			tally_add_work(session, row->first_position + i, counts[i].runs,
				       tally->arc_events[counter_of_inlined(row)].events);
	}
}

// As derive_inlined_calls(), for the simulated events.
static void derive_inlined_events(const struct session *session, struct tally *tally)
{
	for (uint32_t i = 1; i < session->count.edges; i++) {
		const struct edge *edge = &session->edges[i];
		if (edge->kind != EDGE_EVENT_PAIR || edge->source >= session->count.fragments ||
		    !session->fragments[edge->source].inlined)
			continue;
		int64_t *events =
			tally->arc_events[counter_of_inlined(&session->fragments[edge->source])]
				.events;
		events[edge->target] += tally->counters[edge->counter].sum;
		events[edge->target + 1] += tally->counters[edge->counter].count;
	}
	for (size_t i = 2ul * session->count.arcs; i-- > 2;) {
		const struct arc *arc = &session->arcs[i / 2];
		size_t outer = 2ul * arc->inlined_in + context_is_nested(arc->caller);
		if (arc->inlined_in)
			events_add(tally->arc_events[outer].events, tally->arc_events[i].events, 1);
	}
}

// Returns whether the events of the instructions add up to those of the threads.
static bool count_events(const struct slot_set *set, struct tally *tally)
{
	const struct session *session = set->session;
	int64_t unexplained[SIMULATED_EVENTS] = { 0 };
	tally->arc_events = (struct event_row *)counters_sum(
		set, SLOT_ARC_EVENTS, 2ul * ARC_EVENTS_SCALE * session->count.arcs);
	for (size_t i = 0; i < set->count; i++)
		add_open_events(session, set->slots[i], tally, unexplained);
	for (uint32_t i = 1; i < session->count.fragments; i++)
		if (tally_has_run(tally, i))
			add_work(session, tally, i, unexplained);
	derive_inlined_events(session, tally);
	for (uint32_t i = 1; i < session->count.edges; i++) {
		const struct edge *edge = &session->edges[i];
		if (edge->kind == EDGE_EVENT_PAIR) {
			unexplained[edge->target] -= tally->counters[edge->counter].sum;
			unexplained[edge->target + 1] -= tally->counters[edge->counter].count;
		}
	}
	return memcmp(unexplained, (int64_t[SIMULATED_EVENTS]){ 0 }, sizeof(unexplained)) == 0;
}

void tally_add_work(const struct session *session, uint32_t position, int64_t runs,
		    int64_t events[SIMULATED_EVENTS])
{
	if (!runs)
		return;
	events_add_work(events, &session->work[position + 1], runs);
	events_add_work(events, &session->work[position], -runs);
}

struct error *tally_count(const struct slot_set *set, struct tally *out)
{
	*out = (struct tally){ 0 };
	count_runs(set, out);
	for (size_t i = 0; i < set->count; i++)
		add_open_calls(set->session, set->slots[i], out);
	derive_inlined_calls(set->session, out);
	if (simulation_is_wanted(&set->session->settings.simulation) && !count_events(set, out) &&
	    !set->killed)
		return error_new(
			"internal error: the simulated events of the instructions and of "
			"the threads differ; no profile is written, since it would be wrong");
	return set->killed ? NULL : check(set, out);
}

void tally_free(struct tally *tally)
{
	free(tally->fragments);
	free(tally->departures.items);
	free(tally->positions);
	free(tally->flows);
	free(tally->arcs);
	free(tally->counters);
	free(tally->arc_events);
}
