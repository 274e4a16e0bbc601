#include "profile/graph.h"

#include "profile/grouping.h"
#include "profile/inclusive.h"

#include <string.h>

// Whole stacks know all about recursion, but nothing about lines.
static bool prefers_stacks(const struct profile *profile, enum grouping grouping)
{
	if (!profile->stacks.count || !profile_has_places(profile))
		return profile->stacks.count;
	return !profile->has_folded_stacks && (grouping == BY_FUNCTION || grouping == BY_OBJECT);
}

static size_t item_count(const struct graph *graph)
{
	return graph->is_from_stacks ? graph->profile->stacks.count : graph->profile->costs.count;
}

static struct place item_place(const struct graph *graph, size_t item)
{
	if (!graph->is_from_stacks)
		return graph->profile->costs.items[item].place;
	const struct stack *stack = &graph->profile->stacks.items[item];
	return (struct place){ stack->function, stack->part };
}

// Returns the row of each call's site.
static uint32_t *make_rows(struct graph *graph)
{
	const struct profile *profile = graph->profile;
	CLEANUP(grouper_free) struct grouper grouper = grouper_new(graph);
	graph->row_of_item = allocate(item_count(graph), sizeof(*graph->row_of_item));
	for (size_t i = 0; i < item_count(graph); i++) {
		struct place place = item_place(graph, i);
		graph->row_of_item[i] = grouper_row(&grouper, &place);
	}
	if (graph->is_from_stacks)
		return NULL;
	uint32_t *row_of_call = allocate(profile->calls.count, sizeof(*row_of_call));
	for (size_t i = 0; i < profile->calls.count; i++)
		row_of_call[i] = grouper_row(&grouper, &profile->calls.items[i].from);
	return row_of_call;
}

static void add_own_costs(struct graph *graph)
{
	const struct profile *profile = graph->profile;
	size_t events = profile->events.count;
	uint64_t *next = graph->row_amounts =
		allocate(2 * graph->rows.count * events, sizeof(*next));
	ARRAY_FOR_EACH(row, graph->rows) {
		row->self = next;
		row->inclusive = next + events;
		next += 2 * events;
	}
	for (size_t i = 0; i < item_count(graph); i++) {
		const uint64_t *amounts = profile_amounts(
			profile, graph->is_from_stacks ? profile->stacks.items[i].amounts
						       : profile->costs.items[i].amounts);
		amounts_add(graph->rows.items[graph->row_of_item[i]].self, amounts, events);
		amounts_add(graph->totals, amounts, events);
	}
}

static void add_calls(struct graph *graph, uint32_t function, uint64_t count)
{
	struct row *row = &graph->rows.items[graph->folding.row_of[function]];
	row->calls = saturated_sum(row->calls, count);
	graph->has_calls |= count != 0;
}

static void count_calls(struct graph *graph)
{
	ARRAY_FOR_EACH(call, graph->profile->calls)
		add_calls(graph, call->callee, call->count);
	if (!profile_has_places(graph->profile))
		ARRAY_FOR_EACH(stack, graph->profile->stacks)
			add_calls(graph, stack->function, stack->calls);
	ARRAY_FOR_EACH(timing, graph->profile->timings) {
		uint32_t row = graph->folding.row_of[timing->function];
		if (row != NO_ROW)
			histogram_merge(&graph->rows.items[row].durations, &timing->durations);
	}
}

struct graph *graph_new(const struct profile *profile, enum grouping grouping)
{
	struct graph *graph = allocate(1, sizeof(*graph));
	if (grouping == BY_INLINED && profile->has_copies)
		grouping = BY_FUNCTION;
	*graph = (struct graph){ profile, grouping, folding_new(profile) };
	graph->is_from_stacks = prefers_stacks(profile, grouping);
	CLEANUP(free_memory) uint32_t *row_of_call = make_rows(graph);
	add_own_costs(graph);
	if (grouping >= BY_THREAD)
		ARRAY_FOR_EACH(row, graph->rows)
			row->inclusive = row->self;
	else if (graph->is_from_stacks)
		inclusive_from_stacks(graph);
	else
		inclusive_from_calls(graph, row_of_call);
	if (grouping == BY_FUNCTION)
		count_calls(graph);
	return graph;
}

void graph_free(struct graph **graph)
{
	struct graph *self = take(*graph);
	if (!self)
		return;
	ARRAY_FOR_EACH(row, self->rows)
		histogram_free(&row->durations);
	folding_free(&self->folding);
	names_free(&self->texts);
	free(self->rows.items);
	free(self->arcs.items);
	free(self->row_of_item);
	free(self->row_amounts);
	free(self->arc_amounts);
	free(self);
}

int row_order(const struct row *a, const struct row *b)
{
	int order = strcmp(a->name, b->name) ?: strcmp(a->object, b->object);
	order = order ?: strcmp(a->file, b->file) ?: strcmp(a->function ?: "", b->function ?: "");
	return order ?: ORDER(a->is_inlined, b->is_inlined);
}

struct ranker {
	const struct row *rows;
	const uint64_t *scores; // For each row.
};

static uint64_t score(const struct row *row, enum ranking ranking, size_t event)
{
	switch (ranking) {
	case RANK_SELF:
		return row->self[event];
	case RANK_INCLUSIVE:
		return row->inclusive[event];
	case RANK_CALLS:
		return row->calls;
	default:
		return histogram_percentile(&row->durations, ranking == RANK_MAX ? 100 : 99);
	}
}

static int greatest_first(const void *left, const void *right, void *context)
{
	const struct ranker *ranker = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return ORDER(ranker->scores[b], ranker->scores[a])
		       ?: row_order(&ranker->rows[a], &ranker->rows[b]);
}

uint32_t *graph_rank(const struct graph *graph, enum ranking ranking, size_t event)
{
	uint32_t *ranked = allocate(graph->rows.count, sizeof(*ranked));
	CLEANUP(free_memory) uint64_t *scores = allocate(graph->rows.count, sizeof(*scores));
	for (uint32_t row = 0; row < graph->rows.count; row++) {
		ranked[row] = row;
		scores[row] = score(&graph->rows.items[row], ranking, event);
	}
	qsort_r(ranked, graph->rows.count, sizeof(*ranked), greatest_first,
		&(struct ranker){ graph->rows.items, scores });
	return ranked;
}
