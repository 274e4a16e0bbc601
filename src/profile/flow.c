#include "profile/flow.h"

#include <string.h>

#define UNSET UINT32_MAX

struct flow flow_new(size_t node_count, size_t event_count)
{
	return (struct flow){ node_count, event_count,
			      allocate(node_count * event_count, sizeof(uint64_t)) };
}

void flow_grow(struct flow *flow, size_t node_count)
{
	uint64_t *self = allocate(node_count * flow->event_count, sizeof(*self));
	memcpy(self, flow->self, flow->node_count * flow->event_count * sizeof(*self));
	free(flow->self);
	flow->self = self;
	flow->node_count = node_count;
}

void flow_free(struct flow *flow)
{
	names_free(&flow->link_numbers);
	void *tables[] = { flow->self,	    flow->links.items, flow->link_amounts.items,
			   flow->out.start, flow->out.links,   flow->in.start,
			   flow->in.links,  flow->through,     flow->started,
			   flow->order,	    flow->rank,	       flow->cycle,
			   flow->cycle_size };
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		free(tables[i]);
}

uint32_t flow_add_link(struct flow *flow, uint32_t from, uint32_t to, uint64_t count,
		       const uint64_t *amounts)
{
	const uint32_t key[] = { from, to };
	uint32_t link = names_add_bytes(&flow->link_numbers, key, sizeof(key));
	if (link == flow->links.count) {
		ARRAY_ADD(flow->links, { from, to });
		for (size_t event = 0; event < flow->event_count; event++)
			ARRAY_ADD(flow->link_amounts, 0);
	}
	flow->links.items[link].count = saturated_sum(flow->links.items[link].count, count);
	if (amounts)
		amounts_add(flow_link_amounts(flow, link), amounts, flow->event_count);
	return link;
}

struct flow flow_of_profile(const struct profile *profile, const uint32_t *node_of,
			    size_t node_count)
{
	struct flow flow = flow_new(node_count, profile->events.count);
	ARRAY_FOR_EACH(cost, profile->costs) {
		uint32_t node = node_of ? node_of[cost->place.function] : cost->place.function;
		amounts_add(flow_row(&flow, flow.self, node),
			    profile_amounts(profile, cost->amounts), flow.event_count);
	}
	ARRAY_FOR_EACH(call, profile->calls)
		flow_add_link(&flow, node_of ? node_of[call->from.function] : call->from.function,
			      node_of ? node_of[call->callee] : call->callee, call->count,
			      profile_amounts(profile, call->amounts));
	return flow;
}

struct weights {
	const uint64_t *amounts;
	size_t stride;
};

static int heaviest_first(const void *left, const void *right, void *context)
{
	const struct weights *weights = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return ORDER(weights->amounts[b * weights->stride], weights->amounts[a * weights->stride])
		       ?: ORDER(a, b);
}

static struct flow_index index_links(const struct flow *flow, bool outward)
{
	struct flow_index index = { allocate(flow->node_count + 2, sizeof(*index.start)),
				    allocate(flow->links.count, sizeof(*index.links)) };
	ARRAY_FOR_EACH(link, flow->links)
		index.start[(outward ? link->from : link->to) + 2] += link->from != link->to;
	for (size_t node = 0; node < flow->node_count; node++)
		index.start[node + 2] += index.start[node + 1];
	ARRAY_FOR_EACH(link, flow->links)
		if (link->from != link->to)
			index.links[index.start[(outward ? link->from : link->to) + 1]++] =
				link - flow->links.items;
	return index;
}

static void balance(struct flow *flow)
{
	size_t events = flow->event_count;
	flow->through = copy_bytes(flow->self, flow->node_count * events * sizeof(uint64_t));
	flow->started = allocate(flow->node_count * events, sizeof(uint64_t));
	for (uint32_t node = 0; node < flow->node_count; node++) {
		uint64_t *through = flow_row(flow, flow->through, node);
		uint64_t *started = flow_row(flow, flow->started, node);
		FLOW_FOR_EACH(link, flow->out, node)
			amounts_add(through, flow_link_amounts(flow, *link), events);
		FLOW_FOR_EACH(link, flow->in, node)
			amounts_add(started, flow_link_amounts(flow, *link), events);
		for (size_t event = 0; event < events; event++)
			started[event] = through[event] - MIN(started[event], through[event]);
	}
}

// A depth-first search, which ranks each node before all that it was the first to reach.
static void rank_nodes(struct flow *flow, const uint32_t *starts)
{
	size_t count = flow->node_count, unranked = count;
	CLEANUP(free_memory) uint32_t *path = allocate(count, sizeof(*path));
	CLEANUP(free_memory) uint32_t *next = copy_bytes(flow->out.start, count * sizeof(*next));
	CLEANUP(free_memory) bool *is_seen = allocate(count, sizeof(*is_seen));
	for (size_t i = 0, depth = 0; i < count; i++) {
		if (!is_seen[starts[i]])
			is_seen[path[depth++] = starts[i]] = true;
		while (depth) {
			uint32_t node = path[depth - 1];
			if (next[node] == flow->out.start[node + 1]) {
				flow->rank[node] = --unranked;
				flow->order[unranked] = node;
				depth--;
				continue;
			}
			uint32_t callee = flow->links.items[flow->out.links[next[node]++]].to;
			if (!is_seen[callee])
				is_seen[path[depth++] = callee] = true;
		}
	}
}

static void order_nodes(struct flow *flow, size_t event)
{
	for (uint32_t node = 0; flow->links.count && node < flow->node_count; node++)
		qsort_r(flow->out.links + flow->out.start[node],
			flow->out.start[node + 1] - flow->out.start[node], sizeof(uint32_t),
			heaviest_first,
			&(struct weights){ flow->link_amounts.items + event, flow->event_count });
	CLEANUP(free_memory) uint32_t *starts = allocate(flow->node_count, sizeof(*starts));
	for (uint32_t node = 0; node < flow->node_count; node++)
		starts[node] = node;
	qsort_r(starts, flow->node_count, sizeof(*starts), heaviest_first,
		&(struct weights){ flow->started + event, flow->event_count });
	flow->order = allocate(flow->node_count, sizeof(*flow->order));
	flow->rank = allocate(flow->node_count, sizeof(*flow->rank));
	rank_nodes(flow, starts);
}

// Kosaraju's second pass: in that order, the unclaimed nodes that reach a node are its cycle.
static void find_cycles(struct flow *flow)
{
	flow->cycle = allocate(flow->node_count, sizeof(*flow->cycle));
	flow->cycle_size = allocate(flow->node_count, sizeof(*flow->cycle_size));
	memset(flow->cycle, 0xff, flow->node_count * sizeof(*flow->cycle));
	CLEANUP(free_memory) uint32_t *members = allocate(flow->node_count, sizeof(*members));
	for (uint32_t rank = 0; rank < flow->node_count; rank++) {
		uint32_t size = 0;
		if (flow->cycle[flow->order[rank]] == UNSET)
			flow->cycle[members[size++] = flow->order[rank]] = rank;
		for (uint32_t i = 0; i < size; i++) {
			FLOW_FOR_EACH(link, flow->in, members[i]) {
				uint32_t caller = flow->links.items[*link].from;
				if (flow->cycle[caller] == UNSET)
					flow->cycle[members[size++] = caller] = rank;
			}
		}
		flow->cycle_size[rank] = size;
	}
}

void flow_analyze(struct flow *flow, size_t event)
{
	flow->out = index_links(flow, true);
	flow->in = index_links(flow, false);
	balance(flow);
	order_nodes(flow, event);
	find_cycles(flow);
}
