// An instruction ran as often as control left its fragment after it. Most ways out have a counter.
// A derived edge carried whatever left its target and came by no counted edge; targets are newer
// than their sources, so one pass from the newest fragment back finds them all.
#include "count/tally.h"

#include "base/memory.h"
#include "count/counters.h"

#include <inttypes.h>
#include <string.h>

static void add_departures(const struct session *session, struct tally *tally, uint32_t fragment,
			   uint32_t position, int64_t times)
{
	if (!times)
		return;
	tally->runs[session->fragments[fragment].first_position + position] += times;
	tally->has_run[fragment] = true;
}

// A thread that stands in a fragment, or has a call open from one, has left it for now.
static void add_unfinished(const struct session *session, const struct slot *slot,
			   struct tally *tally)
{
	if (!slot_is_running(slot) && slot->fragment)
		add_departures(session, tally, slot->fragment, slot->position, 1);
	for (size_t i = 0; i < slot_depth(slot); i++) {
		const struct frame *frame = &slot_frames(slot)[i];
		const struct arc *arc = &session->arcs[frame_arc(frame)];
		if (arc->fragment)
			add_departures(session, tally, arc->fragment, arc->position,
				       frame_calls(frame));
	}
}

// Replaces each position's departures with its instruction's runs. Returns the fragment's entries.
static int64_t replace_departures(const struct session *session, struct tally *tally,
				  uint32_t fragment)
{
	uint32_t first = session->fragments[fragment].first_position;
	int64_t later = 0, total = 0, blocks = 0, signs = 0;
	for (uint32_t i = first + session->fragments[fragment].length + 1; i-- > first;) {
		int64_t departures = tally->runs[i];
		tally->runs[i] = later;
		signs |= later;
		total += later * position_cost(&session->positions[i]);
		blocks += later * session->positions[i].ends_block;
		later += departures;
	}
	tally->total += total;
	tally->blocks += blocks;
	tally->has_negative_runs |= signs < 0;
	return later;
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
	CLEANUP(free_memory) int64_t *counted_in = allocate(fragments, sizeof(*counted_in));
	CLEANUP(free_memory) uint32_t *derived_by = allocate(fragments, sizeof(*derived_by));
	tally->has_run = allocate(fragments, sizeof(*tally->has_run));
	tally->runs = allocate(session->count.positions, sizeof(*tally->runs));
	tally->repeats = allocate(session->count.positions, sizeof(*tally->repeats));
	tally->flows = allocate(edges, sizeof(*tally->flows));

	for (uint32_t i = 1; i < edges; i++) {
		const struct edge *edge = &session->edges[i];
		if (edge->kind > EDGE_REPEATS)
			continue;
		if (edge->source >= fragments || edge->target >= fragments)
			continue; // The process was killed while it translated.
		if (edge->kind == EDGE_DERIVED) {
			derived_by[edge->target] = i;
		} else if (edge->kind == EDGE_REPEATS) {
			tally->repeats[session->fragments[edge->source].first_position +
				       edge->position] = counters[edge->counter].sum;
			tally->has_run[edge->source] |= counters[edge->counter].sum != 0;
			tally->total += counters[edge->counter].sum;
		} else {
			tally->flows[i] = counters[edge->counter].count;
			add_departures(session, tally, edge->source, edge->position,
				       tally->flows[i]);
			counted_in[edge->target] += tally->flows[i];
		}
	}
	for (size_t i = 0; i < set->count; i++)
		add_unfinished(session, set->slots[i], tally);

	for (uint32_t fragment = fragments; fragment-- > 1;) {
		int64_t entries =
			tally->has_run[fragment] ? replace_departures(session, tally, fragment) : 0;
		const struct edge *edge = &session->edges[derived_by[fragment]];
		if (!derived_by[fragment])
			continue;
		int64_t flow = tally->flows[derived_by[fragment]] = entries - counted_in[fragment];
		add_departures(session, tally, edge->source, edge->position, flow);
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

static uint32_t counter_of_inlined(const struct fragment *fragment)
{
	return 2 * fragment->inlined + context_is_nested(fragment->context);
}

static int64_t cost_of_fragment(const struct session *session, const struct tally *tally,
				const struct fragment *fragment)
{
	int64_t cost = 0;
	for (uint32_t i = fragment->first_position; i < fragment->first_position + fragment->length;
	     i++)
		cost += tally->runs[i] * position_cost(&session->positions[i]) + tally->repeats[i];
	return cost;
}

// An inlined call was made as often as an edge led into it from its caller. It cost what its
// fragments and its own calls did, and those have later arcs.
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
	for (const struct fragment *row = session->fragments + 1;
	     row < session->fragments + fragments; row++)
		if (row->inlined && tally->has_run[row - session->fragments])
			tally->arcs[counter_of_inlined(row)].sum +=
				cost_of_fragment(session, tally, row);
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
	for (const struct fragment *row = session->fragments + 1;
	     row < session->fragments + session->count.fragments; row++)
		for (uint32_t i = row->first_position;
		     row->inlined && i < row->first_position + row->length; i++)
			tally_add_work(session, i, tally->runs[i],
				       tally->arc_events[counter_of_inlined(row)].events);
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
	derive_inlined_events(session, tally);
	for (uint32_t i = 0; i < session->count.positions; i++)
		tally_add_work(session, i, -tally->runs[i], unexplained);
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
	out->arcs = counters_sum(set, SLOT_ARCS, 2ul * set->session->count.arcs);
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
	free(tally->has_run);
	free(tally->runs);
	free(tally->repeats);
	free(tally->flows);
	free(tally->arcs);
	free(tally->counters);
	free(tally->arc_events);
}
