// The heap over the run, by its largest owners. With two files, the new one's.
#include "server/values.h"

#include "profile/owner.h"
#include "profile/stacks.h"

#define MOST_OWNERS 7

struct chart {
	const struct selected_side *side;
	const struct heap_share *first, *end; // Those of one process.
	const uint32_t *owner_stacks;
};

// Of several processes, that whose heap was largest.
static void choose_process(const struct profile *profile, struct chart *chart)
{
	const struct heap_share *all = profile->heap_shares.items, *start = all;
	const struct heap_share *end = all + profile->heap_shares.count;
	uint64_t largest = 0, sum = 0;
	chart->first = all;
	for (const struct heap_share *share = all; share < end; share++) {
		start = share->part == start->part ? start : share;
		sum = saturated_sum(share > start && share->time == share[-1].time ? sum : 0,
				    share->bytes);
		if (sum > largest)
			chart->first = start;
		largest = MAX(largest, sum);
	}
	for (chart->end = chart->first; chart->end < end && chart->end->part == chart->first->part;)
		chart->end++;
}

static uint32_t owner_of(const struct chart *chart, uint32_t index)
{
	if (index == NO_STACK)
		return NO_ID;
	const struct graph *graph = chart->side->graph;
	const struct stack *stack = &graph->profile->stacks.items[chart->owner_stacks[index]];
	return chart->side->id_of_row[graph->folding.row_of[stack->function]];
}

// By their sums over the samples. The last is NO_ID, for all the others.
static entry_list rank_owners(const struct chart *chart)
{
	entry_list owners = { 0 };
	for (const struct heap_share *share = chart->first; share < chart->end; share++)
		if (owner_of(chart, share->stack) != NO_ID)
			ARRAY_ADD(owners, { owner_of(chart, share->stack),
					    { [NEW] = { .inclusive = share->bytes } } });
	entries_rank(&owners);
	owners.count = MIN(owners.count, MOST_OWNERS);
	ARRAY_ADD(owners, { NO_ID });
	return owners;
}

static void add_to_band(const entry_list *owners, uint32_t id, uint64_t amount, uint64_t *bands)
{
	size_t rank = 0;
	while (rank + 1 < owners->count && owners->items[rank].id != id)
		rank++;
	amounts_add(&bands[rank], &amount, 1);
}

static json_t *bands_value(const entry_list *owners, const uint64_t *bands)
{
	json_t *array = json_array();
	for (size_t i = 0; i < owners->count; i++)
		json_array_append_new(array, json_integer(wide(bands[i])));
	return array;
}

// Moves past the sample's shares.
static json_t *take_sample(const struct chart *chart, const entry_list *owners,
			   const struct heap_share **share)
{
	uint64_t time = (*share)->time, bands[MOST_OWNERS + 1] = { 0 };
	for (; *share < chart->end && (*share)->time == time; ++*share)
		add_to_band(owners, owner_of(chart, (*share)->stack), (*share)->bytes, bands);
	return json_pack("{sI so}", "time", wide(time), "bytes", bands_value(owners, bands));
}

// A sample leaves out small stacks, and the event does not.
static json_t *peak_value(const struct chart *chart, const entry_list *owners)
{
	const struct profile *profile = chart->side->graph->profile;
	size_t event = profile_find_event(profile, "PeakBytes");
	uint64_t bands[MOST_OWNERS + 1] = { 0 };
	for (uint32_t i = 0; i < profile->stacks.count && event != NO_EVENT; i++)
		if (profile->stacks.items[i].part == chart->first->part)
			add_to_band(owners, owner_of(chart, i), stacks_amounts(profile, i)[event],
				    bands);
	return bands_value(owners, bands);
}

json_t *describe_heap(const struct question *question, const struct selection *selection)
{
	const struct profile *profile = selection->sides[NEW].graph->profile;
	if (!profile->heap_shares.count)
		return NULL;
	CLEANUP(free_memory) uint32_t *owner_stacks = owner_find_stacks(profile);
	struct chart chart = { &selection->sides[NEW], .owner_stacks = owner_stacks };
	choose_process(profile, &chart);
	entry_list owners = rank_owners(&chart);
	json_t *ids = json_array(), *samples = json_array();
	for (size_t i = 0; i + 1 < owners.count; i++)
		json_array_append_new(ids, id_value(question, owners.items[i].id));
	for (const struct heap_share *share = chart.first; share < chart.end;)
		json_array_append_new(samples, take_sample(&chart, &owners, &share));
	json_t *peak = peak_value(&chart, &owners);
	free(owners.items);
	bool is_alone = (size_t)(chart.end - chart.first) == profile->heap_shares.count;
	uint32_t pid = profile->parts.items[chart.first->part].pid;
	return json_pack("{so so so so*}", "owners", ids, "atPeak", peak, "samples", samples,
			 "process", is_alone ? NULL : json_integer(pid));
}
