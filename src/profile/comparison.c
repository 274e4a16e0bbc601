#include "profile/comparison.h"

#include "profile/parts.h"
#include "profile/stacks.h"

#include <string.h>

#define WHOLE UINT32_MAX

struct tallier {
	struct comparison *comparison;
	struct names labels;
	struct names change_numbers; // Of each set and match.
	ARRAY_OF(uint32_t) change_indexes;

	enum side side;
	uint32_t *set_of_part; // An index in the comparison's parts, or WHOLE.
};

static struct change_set *set_at(const struct tallier *self, uint32_t set)
{
	return set == WHOLE ? &self->comparison->whole : &self->comparison->parts.items[set];
}

static uint32_t match_of(const struct tallier *self, uint32_t row)
{
	return self->comparison->matching.match_of[self->side][row];
}

static struct change *change_in(struct tallier *self, uint32_t set, uint32_t row)
{
	const uint32_t key[] = { set, match_of(self, row) };
	uint32_t number = names_add_bytes(&self->change_numbers, key, sizeof(key));
	struct change_set *found = set_at(self, set);
	if (number == self->change_indexes.count) {
		ARRAY_ADD(self->change_indexes, found->changes.count);
		ARRAY_ADD(found->changes, { &self->comparison->matching.matches.items[key[1]] });
	}
	return &found->changes.items[self->change_indexes.items[number]];
}

// `amounts` may be NULL.
static void add_to_set(struct tallier *self, uint32_t index, uint32_t row, const uint64_t *amounts,
		       uint64_t calls)
{
	enum side side = self->side;
	struct change *change = change_in(self, index, row);
	change->calls[side] = saturated_sum(change->calls[side], calls);
	if (!amounts)
		return;
	struct change_set *set = set_at(self, index);
	size_t event = self->comparison->events[side],
	       event_count = self->comparison->graphs[side]->profile->events.count;
	change->self[side] += amounts[event];
	set->totals[side] += amounts[event];
	amounts_add(set->event_totals[side], amounts, event_count);
	set->has_cost[side] |= !amounts_are_zero(amounts, event_count);
}

static void add(struct tallier *self, uint32_t part, uint32_t row, const uint64_t *amounts,
		uint64_t calls)
{
	add_to_set(self, WHOLE, row, amounts, calls);
	if (self->set_of_part[part] != WHOLE)
		add_to_set(self, self->set_of_part[part], row, amounts, calls);
}

// A call from a function to its own clone is one that another build does not make.
static bool is_between_clones(const struct tallier *self, uint32_t caller, uint32_t callee)
{
	return caller != callee && match_of(self, caller) == match_of(self, callee);
}

static struct change_set new_set(const struct comparison *comparison, const char *label)
{
	struct change_set set = { label };
	for (enum side side = OLD; side < SIDES; side++)
		set.event_totals[side] =
			allocate(comparison->graphs[side]->profile->events.count, sizeof(uint64_t));
	return set;
}

static uint32_t *find_sets(struct tallier *self, const struct profile *profile)
{
	struct comparison *comparison = self->comparison;
	uint32_t *set_of_part = allocate(profile->parts.count, sizeof(*set_of_part));
	set_of_part[0] = WHOLE;
	for (uint32_t i = 0; i < profile->parts.count; i++) {
		const struct part *part = &profile->parts.items[i];
		const char *label = comparison->is_suite ? profile_text(profile, part->benchmark)
							 : parts_label(profile, i);
		set_of_part[i] = label ? names_add(&self->labels, label) : WHOLE;
		if (set_of_part[i] == WHOLE)
			continue;
		if (set_of_part[i] == comparison->parts.count)
			ARRAY_ADD(comparison->parts, new_set(comparison, label));
		struct change_set *set = set_at(self, set_of_part[i]);
		set->is_in[self->side] = true;
		runs_add_part(&set->runs[self->side], profile, part);
	}
	comparison->whole.is_in[self->side] = true;
	comparison->whole.runs[self->side] = runs_of_profile(profile);
	return set_of_part;
}

static void tally_costs(struct tallier *self, const struct graph *graph)
{
	const struct profile *profile = graph->profile;
	if (graph->is_from_stacks)
		for (size_t i = 0; i < profile->stacks.count; i++)
			add(self, profile->stacks.items[i].part, graph->row_of_item[i],
			    stacks_amounts(profile, i), 0);
	else
		for (size_t i = 0; i < profile->costs.count; i++)
			add(self, profile->costs.items[i].place.part, graph->row_of_item[i],
			    profile_amounts(profile, profile->costs.items[i].amounts), 0);
}

static void tally_calls(struct tallier *self, const struct graph *graph)
{
	const struct profile *profile = graph->profile;
	const uint32_t *row_of = graph->folding.row_of;
	ARRAY_FOR_EACH(call, profile->calls)
		if (!is_between_clones(self, row_of[call->from.function], row_of[call->callee]))
			add(self, call->from.part, row_of[call->callee], NULL, call->count);
	if (profile_has_places(profile))
		return;
	ARRAY_FOR_EACH(stack, profile->stacks)
		if (stack->parent == NO_STACK ||
		    !is_between_clones(self, graph->row_of_item[stack->parent],
				       row_of[stack->function]))
			add(self, stack->part, row_of[stack->function], NULL, stack->calls);
}

static void tally_items(struct tallier *self, const struct graph *graph)
{
	tally_costs(self, graph);
	if (graph->grouping == BY_FUNCTION)
		tally_calls(self, graph);
}

static void tally_inclusive(struct tallier *self, const struct graph *graph, size_t event)
{
	CLEANUP(free_memory)
	uint64_t *from_clones = allocate(graph->rows.count, sizeof(*from_clones));
	ARRAY_FOR_EACH(arc, graph->arcs)
		if (is_between_clones(self, arc->caller, arc->callee))
			from_clones[arc->callee] =
				saturated_sum(from_clones[arc->callee], arc->inclusive[event]);
	for (uint32_t row = 0; row < graph->rows.count; row++) {
		uint64_t own = graph->rows.items[row].inclusive[event];
		uint64_t *sum = &change_in(self, WHOLE, row)->inclusive[self->side];
		uint64_t with_this = saturated_sum(*sum, own - MIN(own, from_clones[row]));
		*sum = MIN(with_this, graph->totals[event]);
	}
	// Clones that call each other in a cycle have lost too much.
	for (uint32_t row = 0; row < graph->rows.count; row++) {
		uint64_t *sum = &change_in(self, WHOLE, row)->inclusive[self->side];
		*sum = MAX(*sum, graph->rows.items[row].inclusive[event]);
	}
}

static void tally(struct tallier *self, enum side side)
{
	const struct graph *graph = self->comparison->graphs[side];
	self->side = side;
	CLEANUP(free_memory) uint32_t *set_of_part = find_sets(self, graph->profile);
	self->set_of_part = set_of_part;
	tally_items(self, graph);
	tally_inclusive(self, graph, self->comparison->events[side]);
}

static __int128 share_of_calls(const struct change *change)
{
	const uint64_t *self = change->self, *calls = change->calls;
	if ((self[OLD] && !calls[OLD]) || (self[NEW] && !calls[NEW]))
		return 0;
	if (!calls[OLD])
		return self[NEW];
	bool grew = calls[NEW] > calls[OLD];
	unsigned __int128 more = grew ? calls[NEW] - calls[OLD] : calls[OLD] - calls[NEW];
	unsigned __int128 share = (more * self[OLD] + calls[OLD] / 2) / calls[OLD];
	return grew ? (__int128)MIN(share, UINT64_MAX) : -(__int128)share;
}

const uint64_t *change_values(const struct change *change, enum ranking ranking)
{
	if (ranking == RANK_CALLS)
		return change->calls;
	return ranking == RANK_SELF ? change->self : change->inclusive;
}

static __int128 size_of(const struct change *change, enum ranking ranking)
{
	__int128 size = difference(change_values(change, ranking));
	return size < 0 ? -size : size;
}

static int largest_first(const void *left, const void *right, void *context)
{
	const struct change *a = left, *b = right;
	enum ranking ranking = *(enum ranking *)context;
	int order = ORDER(size_of(b, ranking), size_of(a, ranking));
	order = order ?: ORDER(difference(b->self), difference(a->self));
	order = order ?: strcmp(a->match->name, b->match->name);
	order = order ?: strcmp(a->match->object, b->match->object);
	return order ?: strcmp(a->match->file, b->match->file);
}

static bool has_changed(const struct change *change, enum ranking ranking)
{
	return size_of(change, ranking) || difference(change->self) || difference(change->calls);
}

static void explain(struct change_set *set, enum ranking ranking)
{
	ARRAY_FOR_EACH(change, set->changes)
		if (!has_changed(change, ranking))
			ARRAY_ADD(set->unchanged, *change);
	ARRAY_KEEP(change, set->changes, has_changed(change, ranking));
	ARRAY_FOR_EACH(change, set->changes) {
		change->from_calls = share_of_calls(change);
		change->from_cost_per_call = difference(change->self) - change->from_calls;
	}
	if (set->changes.count)
		qsort_r(set->changes.items, set->changes.count, sizeof(struct change),
			largest_first, &ranking);
}

// A run that was killed has a note of its own, in its profile.
static void note_endings(struct comparison *comparison, const struct change_set *set)
{
	const char *old = set->runs[OLD].ending, *new = set->runs[NEW].ending;
	if (!old || !new || runs_is_killed(old) || runs_is_killed(new) || strcmp(old, new) == 0)
		return;
	CLEANUP(free_memory)
	char *sentence = format_text("The old run%s%s %s, and the new one %s.",
				     set->label ? " of " : "", set->label ?: "", old, new);
	names_add(&comparison->notes, sentence);
}

static void note_runs(struct comparison *comparison, const struct change_set *set)
{
	runs_compare_options(set->runs[OLD].options, set->runs[NEW].options, &comparison->notes);
	note_endings(comparison, set);
	for (enum side side = OLD; side < SIDES && set->label; side++) {
		if (!set->runs[side].has_several_runs)
			continue;
		CLEANUP(free_memory)
		char *sentence = format_text(
			"The %s files of %s are from more than one run, and are added up.",
			side == OLD ? "old" : "new", set->label);
		names_add(&comparison->notes, sentence);
	}
}

static void add_notes(struct comparison *comparison)
{
	if (!comparison->is_suite) {
		note_runs(comparison, &comparison->whole);
		return;
	}
	bool has_pair = false;
	ARRAY_FOR_EACH(benchmark, comparison->parts) {
		note_runs(comparison, benchmark);
		has_pair |= benchmark->is_in[OLD] && benchmark->is_in[NEW];
	}
	if (!has_pair)
		names_add(&comparison->notes, "No benchmark is in both directories; they are "
					      "paired by the names of their files.");
}

static void free_set(struct change_set *set)
{
	free(set->changes.items);
	free(set->unchanged.items);
	free(set->event_totals[OLD]);
	free(set->event_totals[NEW]);
}

// A dump that is empty on both sides, or was filtered out, has no rows. A benchmark stays.
static void drop_empty_parts(struct comparison *comparison)
{
	ARRAY_FOR_EACH(part, comparison->parts)
		if (!part->changes.count)
			free_set(part);
	ARRAY_KEEP(part, comparison->parts, part->changes.count);
}

struct comparison *comparison_new(const struct graph *const graphs[SIDES],
				  const size_t events[SIDES], enum ranking ranking, bool is_suite)
{
	struct comparison *comparison = allocate(1, sizeof(*comparison));
	*comparison = (struct comparison){ .graphs = { graphs[OLD], graphs[NEW] },
					   .events = { events[OLD], events[NEW] },
					   .ranking = ranking,
					   .matching = matching_new(graphs),
					   .is_suite = is_suite };
	comparison->whole = new_set(comparison, NULL);
	struct tallier tallier = { comparison };
	tally(&tallier, OLD);
	tally(&tallier, NEW);
	names_free(&tallier.labels);
	names_free(&tallier.change_numbers);
	free(tallier.change_indexes.items);

	if (!is_suite)
		drop_empty_parts(comparison);
	explain(&comparison->whole, ranking);
	ARRAY_FOR_EACH(part, comparison->parts)
		explain(part, ranking == RANK_INCLUSIVE ? RANK_SELF : ranking);
	add_notes(comparison);
	return comparison;
}

void comparison_free(struct comparison **comparison)
{
	struct comparison *self = take(*comparison);
	if (!self)
		return;
	ARRAY_FOR_EACH(part, self->parts)
		free_set(part);
	free(self->parts.items);
	free_set(&self->whole);
	matching_free(&self->matching);
	names_free(&self->notes);
	free(self);
}
