#include "count/heap_history.h"

// A heap that stays as it is for this part of the run gets a sample at both ends of that stretch.
#define LEAST_PLATEAU 200

struct history {
	const struct heap_table *table;
	struct stack_tally *stacks;
	uint64_t end, next_time;
};

static int by_stack(const void *left, const void *right)
{
	return ORDER(((const struct heap_share *)left)->stack,
		     ((const struct heap_share *)right)->stack);
}

// Other threads go on while a sample is taken, so its shares may not quite fit its total.
static void add_at(struct history *history, const struct heap_sample *sample, uint64_t time)
{
	const struct heap_table *table = history->table;
	time = MAX(time, history->next_time);
	history->next_time = time + 1;
	ARRAY_OF(struct heap_share) shares = { 0 };
	uint64_t rest = MIN(sample->live, table->size.peak);
	for (uint32_t i = 0; i < MIN(sample->share_count, MOST_HEAP_SHARES); i++) {
		struct heap_sample_share share = sample->shares[i];
		if (share.path >= heap_path_count(table) || !rest ||
		    table->paths[share.path].call_stack < FIRST_CALL_STACK)
			continue;
		uint32_t stack =
			stack_tally_index(history->stacks, table->paths[share.path].call_stack);
		ARRAY_ADD(shares, { 0, stack, time, MIN(share.bytes, rest) });
		rest -= MIN(share.bytes, rest);
	}
	ARRAY_ADD(shares, { 0, NO_STACK, time, rest });
	ARRAY_SORT(shares, by_stack);
	ARRAY_FOR_EACH(share, shares) {
		if (share->stack != NO_STACK && share[1].stack == share->stack)
			share[1].bytes += share->bytes;
		else
			ARRAY_ADD(history->stacks->profile->heap_shares, *share);
	}
	free(shares.items);
}

static void add(struct history *history, const struct heap_sample *sample)
{
	if (sample->from + history->end / LEAST_PLATEAU < sample->to)
		add_at(history, sample, sample->from);
	add_at(history, sample, sample->to);
}

// The engine has no sample of the peak or of the end, but each path knows its share of them.
static void add_from_paths(struct history *history, bool is_peak, uint64_t from, uint64_t to)
{
	const struct heap_table *table = history->table;
	struct heap_sample sample = { from, to, is_peak ? table->size.peak : table->size.live };
	for (uint32_t i = 0; i < heap_path_count(table); i++) {
		const struct heap_path *path = &table->paths[i];
		uint64_t bytes = is_peak ? heap_path_at_peak(path, table->size.peak) : path->live;
		if (bytes > sample.live / MOST_HEAP_SHARES && sample.share_count < MOST_HEAP_SHARES)
			sample.shares[sample.share_count++] =
				(struct heap_sample_share){ i, bytes };
	}
	add(history, &sample);
}

void heap_history_add_to_profile(const struct heap_table *table, uint64_t end,
				 struct stack_tally *stacks)
{
	if (!table->size.peak)
		return;
	struct history history = { table, stacks, end };
	const struct heap_sample *sample = table->samples;
	const struct heap_sample *last = sample + MIN(table->sample_count, MOST_HEAP_SAMPLES);
	for (; sample < last && sample->to <= table->peak_time; sample++)
		add(&history, sample);
	add_from_paths(&history, true, table->peak_time, table->peak_time);
	for (; sample < last; sample++)
		add(&history, sample);
	add_from_paths(&history, false, table->next_sample_time, end);
}
