#include "profile/sites.h"

#include <string.h>

#define FOR_EACH_OF_ROW(item, lists, row) \
	for (uint32_t item = (lists).first[row]; (item) != NO_ROW; (item) = (lists).next[item])

static struct row_lists lists_new(size_t row_count, size_t item_count)
{
	struct row_lists lists = { allocate(row_count, sizeof(uint32_t)),
				   allocate(item_count, sizeof(uint32_t)) };
	memset(lists.first, 0xff, row_count * sizeof(uint32_t));
	return lists;
}

static void prepend(struct row_lists *lists, uint32_t row, uint32_t item)
{
	lists->next[item] = lists->first[row];
	lists->first[row] = item;
}

struct site_finder site_finder_new(const struct graph *graph)
{
	const struct profile *profile = graph->profile;
	const uint32_t *row_of = graph->folding.row_of;
	size_t rows = graph->rows.count;
	struct site_finder finder = { graph, lists_new(rows, profile->costs.count),
				      lists_new(rows, profile->calls.count),
				      lists_new(rows, graph->arcs.count),
				      allocate(rows, sizeof(*finder.limits)) };
	for (size_t i = profile->costs.count; i--;)
		prepend(&finder.costs, row_of[profile->costs.items[i].place.function], i);
	for (size_t i = profile->calls.count; i--;)
		prepend(&finder.calls, row_of[profile->calls.items[i].from.function], i);
	for (size_t i = graph->arcs.count; i--;)
		prepend(&finder.arcs, graph->arcs.items[i].caller, i);
	return finder;
}

void site_finder_free(struct site_finder *finder)
{
	void *tables[] = { finder->costs.first, finder->costs.next, finder->calls.first,
			   finder->calls.next,	finder->arcs.first, finder->arcs.next,
			   finder->limits };
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		free(tables[i]);
}

static int call_order(const struct site *a, const struct site *b)
{
	const struct location *left = &a->location, *right = &b->location;
	int order = ORDER(left->address, right->address) ?: ORDER(left->file, right->file);
	// NO_ROW wraps round, so that a location's own cost comes first.
	order = order ?: ORDER(left->line, right->line) ?: ORDER(a->callee + 1, b->callee + 1);
	return order ?: ORDER(a->inlined_callee, b->inlined_callee);
}

static int site_order(const void *left, const void *right)
{
	const struct site *a = left, *b = right;
	return call_order(a, b) ?: ORDER(a->location.inlined, b->location.inlined);
}

static site_list gather(const struct site_finder *finder, uint32_t row, size_t event)
{
	const struct profile *profile = finder->graph->profile;
	const struct folding *folding = &finder->graph->folding;
	site_list sites = { 0 };
	FOR_EACH_OF_ROW(i, finder->costs, row) {
		const struct cost *cost = &profile->costs.items[i];
		ARRAY_ADD(sites, { cost->place.location, NO_ROW, 0,
				   profile_amounts(profile, cost->amounts)[event] });
	}
	FOR_EACH_OF_ROW(i, finder->calls, row) {
		const struct call *call = &profile->calls.items[i];
		uint32_t callee = folding->row_of[call->callee];
		bool is_nested = callee == row && folding->is_nested[call->from.function];
		ARRAY_ADD(sites,
			  { call->from.location, callee, call->count,
			    is_nested ? 0 : profile_amounts(profile, call->amounts)[event] });
	}
	return sites;
}

// Each inlining that holds a site is a call that costs as much.
static void add_inlined_calls(const struct profile *profile, site_list *sites)
{
	for (size_t i = 0, count = sites->count; i < count; i++) {
		struct site held = sites->items[i];
		for (uint32_t at = held.location.inlining; at && held.cost;) {
			const struct inlining *inlining = profile_inlining_at(profile, at);
			struct site call = { { 0, inlining->call_file, inlining->call_line },
					     INLINED_CALLEE,
					     0,
					     held.cost,
					     inlining->name };
			location_set_inlining(&call.location, profile, at = inlining->outer);
			ARRAY_ADD(*sites, call);
		}
	}
}

// The arcs know better which recursive calls were nested in others.
static void limit_to_arcs(struct site_finder *finder, uint32_t row, size_t event, site_list *sites)
{
	const struct graph *graph = finder->graph;
	uint64_t *limits = finder->limits;
	FOR_EACH_OF_ROW(i, finder->arcs, row)
		limits[graph->arcs.items[i].callee] = graph->arcs.items[i].inclusive[event];
	uint64_t left = 0;
	ARRAY_FOR_EACH(site, *sites) {
		if (site->callee == NO_ROW)
			continue;
		if (site == sites->items || call_order(site - 1, site) != 0)
			left = site->callee == INLINED_CALLEE
				       ? graph->rows.items[row].inclusive[event]
				       : limits[site->callee];
		site->cost = MIN(site->cost, left);
		left -= site->cost;
	}
	FOR_EACH_OF_ROW(i, finder->arcs, row)
		limits[graph->arcs.items[i].callee] = 0;
}

site_list sites_of(struct site_finder *finder, uint32_t row, size_t event, bool by_address)
{
	const struct graph *graph = finder->graph;
	site_list sites = gather(finder, row, event);
	ARRAY_FOR_EACH(site, sites)
		site->location.address = by_address ? site->location.address : 0;
	if (!by_address && !graph->profile->has_copies)
		add_inlined_calls(graph->profile, &sites);
	ARRAY_SORT(sites, site_order);

	size_t kept = 0;
	ARRAY_FOR_EACH(site, sites) {
		if (!kept || site_order(&sites.items[kept - 1], site) != 0) {
			sites.items[kept++] = *site;
			continue;
		}
		struct site *sum = &sites.items[kept - 1];
		sum->count = saturated_sum(sum->count, site->count);
		sum->cost = saturated_sum(sum->cost, site->cost);
	}
	sites.count = kept;
	limit_to_arcs(finder, row, event, &sites);
	return sites;
}

const char *site_callee_name(const struct graph *graph, const struct site *site)
{
	return site->callee == INLINED_CALLEE ? profile_text(graph->profile, site->inlined_callee)
					      : graph->rows.items[site->callee].name;
}

bool site_calls_inlined(const struct graph *graph, const struct site *site)
{
	return site->callee == INLINED_CALLEE ||
	       (site->callee != NO_ROW && graph->rows.items[site->callee].is_inlined);
}
