#include "profile/inclusive.h"

#include "profile/flow.h"
#include "profile/stacks.h"

#include <string.h>

static void lower_to(uint64_t *amounts, const uint64_t *limits, size_t event_count)
{
	for (size_t event = 0; event < event_count; event++)
		amounts[event] = MIN(amounts[event], limits[event]);
}

static void adopt_links(struct graph *graph, struct flow *flow)
{
	for (uint32_t i = 0; i < flow->links.count; i++) {
		const struct flow_link *link = &flow->links.items[i];
		ARRAY_ADD(graph->arcs,
			  { link->from, link->to, link->count, flow_link_amounts(flow, i) });
	}
	graph->arc_amounts = take(flow->link_amounts.items);
}

void inclusive_from_stacks(struct graph *graph)
{
	const struct profile *profile = graph->profile;
	size_t events = profile->events.count, count = profile->stacks.count;
	CLEANUP(free_memory) uint64_t *sums = stacks_inclusive(profile);
	CLEANUP(free_memory)
	bool *repeats_row = stacks_find_repeats(profile, graph->row_of_item, graph->rows.count);
	for (uint32_t i = 0; i < count; i++)
		if (!repeats_row[i])
			amounts_add(graph->rows.items[graph->row_of_item[i]].inclusive,
				    sums + i * events, events);
	if (graph->grouping != BY_FUNCTION)
		return;

	// Roots share a number that no link has.
	CLEANUP(flow_free) struct flow flow = flow_new(0, events);
	CLEANUP(free_memory) uint32_t *link_of = allocate(count, sizeof(*link_of));
	for (uint32_t i = 0; i < count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		link_of[i] = stack->parent == NO_STACK
				     ? count
				     : flow_add_link(&flow, graph->row_of_item[stack->parent],
						     graph->row_of_item[i], stack->calls, NULL);
	}
	CLEANUP(free_memory) bool *repeats_link = stacks_find_repeats(profile, link_of, count + 1);
	for (uint32_t i = 0; i < count; i++)
		if (link_of[i] != count && !repeats_link[i])
			amounts_add(flow_link_amounts(&flow, link_of[i]), sums + i * events,
				    events);
	adopt_links(graph, &flow);
}

// For each node, or each cycle: its own cost plus what leaves the cycle, none of which can repeat.
static uint64_t *sum_unrepeated(const struct flow *flow, bool by_cycle)
{
	uint64_t *sums = allocate(flow->node_count * flow->event_count, sizeof(*sums));
	for (uint32_t node = 0; node < flow->node_count; node++) {
		uint64_t *sum = flow_row(flow, sums, by_cycle ? flow->cycle[node] : node);
		amounts_add(sum, flow_row(flow, flow->self, node), flow->event_count);
		FLOW_FOR_EACH(link, flow->out, node)
			if (flow->cycle[flow->links.items[*link].to] != flow->cycle[node])
				amounts_add(sum, flow_link_amounts(flow, *link), flow->event_count);
	}
	return sums;
}

// What goes through a row is its inclusive cost, unless it comes round again. Even then the row
// cannot have cost more than its whole cycle.
static void bound_rows(struct graph *graph, const struct flow *flow)
{
	size_t events = flow->event_count;
	CLEANUP(free_memory) uint64_t *of_cycle = sum_unrepeated(flow, true);
	for (uint32_t node = 0; node < graph->rows.count; node++) {
		struct row *row = &graph->rows.items[node];
		amounts_add(row->inclusive, flow_row(flow, flow->through, node), events);
		lower_to(row->inclusive, flow_row(flow, of_cycle, flow->cycle[node]), events);
		lower_to(row->inclusive, graph->totals, events);
		row->is_bound = flow_is_in_cycle(flow, node) &&
				memcmp(row->inclusive, row->self, events * sizeof(uint64_t)) != 0;
	}
}

// What the outermost activations of each row cost. They cannot overlap.
static uint64_t *sum_outermost(const struct graph *graph)
{
	const struct folding *folding = &graph->folding;
	size_t events = graph->profile->events.count, count = graph->profile->functions.count;
	CLEANUP(flow_free) struct flow levels = flow_of_profile(graph->profile, NULL, count);
	flow_analyze(&levels, 0);
	uint64_t *sums = allocate(graph->rows.count * events, sizeof(*sums));
	// A deeper level counts only where the profile has lost its callers.
	for (uint32_t function = 0; function < count; function++)
		if (folding->row_of[function] != NO_ROW)
			amounts_add(sums + folding->row_of[function] * events,
				    flow_row(&levels,
					     folding->is_nested[function] ? levels.started
									  : levels.through,
					     function),
				    events);
	return sums;
}

// Recursion levels turn the bounds into exact costs, if they agree with the bounds.
static void use_levels(struct graph *graph, const struct flow *flow)
{
	CLEANUP(free_memory) uint64_t *outermost = sum_outermost(graph);
	CLEANUP(free_memory) uint64_t *least = sum_unrepeated(flow, false);
	for (uint32_t node = 0; node < graph->rows.count; node++) {
		struct row *row = &graph->rows.items[node];
		// An inlined copy has no levels of its own.
		if (!row->is_bound || row->is_inlined)
			continue;
		const uint64_t *exact = flow_row(flow, outermost, node);
		row->is_bound = false;
		for (size_t event = 0; event < flow->event_count; event++) {
			if (exact[event] >= flow_row(flow, least, node)[event])
				row->inclusive[event] = MIN(row->inclusive[event], exact[event]);
			else
				row->is_bound = true;
		}
	}
}

// A call between two deeper levels mostly runs inside another call of its arc.
static void discount_nested_calls(const struct graph *graph, struct flow *flow)
{
	const struct folding *folding = &graph->folding;
	size_t events = flow->event_count;
	CLEANUP(free_memory) uint64_t *outer = allocate(flow->links.count * events, sizeof(*outer));
	ARRAY_FOR_EACH(call, graph->profile->calls) {
		uint32_t from = folding->row_of[call->from.function];
		uint32_t to = folding->row_of[call->callee];
		if (flow->cycle[from] == flow->cycle[to] &&
		    !(folding->is_nested[call->from.function] && folding->is_nested[call->callee]))
			amounts_add(flow_row(flow, outer, flow_add_link(flow, from, to, 0, NULL)),
				    profile_amounts(graph->profile, call->amounts), events);
	}
	for (size_t i = 0; i < flow->links.count * events; i++)
		flow->link_amounts.items[i] = outer[i] ?: flow->link_amounts.items[i];
}

static void include_by_function(struct graph *graph)
{
	CLEANUP(flow_free)
	struct flow flow =
		flow_of_profile(graph->profile, graph->folding.row_of, graph->rows.count);
	flow_analyze(&flow, 0);
	bound_rows(graph, &flow);
	if (graph->folding.has_levels) {
		use_levels(graph, &flow);
		discount_nested_calls(graph, &flow);
	}
	adopt_links(graph, &flow);
	ARRAY_FOR_EACH(arc, graph->arcs) {
		lower_to(arc->inclusive, graph->rows.items[arc->caller].inclusive,
			 flow.event_count);
		if (flow.cycle[arc->caller] == flow.cycle[arc->callee])
			lower_to(arc->inclusive, graph->rows.items[arc->callee].inclusive,
				 flow.event_count);
	}
}

// Cost flows from each function into the rows that hold its code, and from those into its callees.
static void include_by_place(struct graph *graph, const uint32_t *row_of_call)
{
	const struct profile *profile = graph->profile;
	size_t first_function = graph->rows.count;
	CLEANUP(flow_free)
	struct flow flow =
		flow_new(first_function + profile->functions.count, profile->events.count);
	for (size_t i = 0; i < profile->costs.count; i++) {
		const struct cost *cost = &profile->costs.items[i];
		const uint64_t *amounts = profile_amounts(profile, cost->amounts);
		amounts_add(flow_row(&flow, flow.self, graph->row_of_item[i]), amounts,
			    flow.event_count);
		flow_add_link(&flow, first_function + cost->place.function, graph->row_of_item[i],
			      0, amounts);
	}
	for (size_t i = 0; i < profile->calls.count; i++) {
		const struct call *call = &profile->calls.items[i];
		const uint64_t *amounts = profile_amounts(profile, call->amounts);
		flow_add_link(&flow, first_function + call->from.function, row_of_call[i], 0,
			      amounts);
		flow_add_link(&flow, row_of_call[i], first_function + call->callee, 0, amounts);
	}
	flow_analyze(&flow, 0);
	bound_rows(graph, &flow);
}

void inclusive_from_calls(struct graph *graph, const uint32_t *row_of_call)
{
	if (graph->grouping == BY_FUNCTION)
		include_by_function(graph);
	else
		include_by_place(graph, row_of_call);
}
