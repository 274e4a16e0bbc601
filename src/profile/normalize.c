#include "profile/profile.h"

#include <string.h>

typedef void merger(struct profile *profile, void *to, const void *from);

static int location_order(const struct location *a, const struct location *b)
{
	int order = ORDER(a->address, b->address) ?: ORDER(a->file, b->file);
	order = order ?: ORDER(a->inlined, b->inlined) ?: ORDER(a->inlining, b->inlining);
	return order ?: ORDER(a->line, b->line);
}

int place_order(const struct place *a, const struct place *b)
{
	int order = ORDER(a->function, b->function) ?: location_order(&a->location, &b->location);
	return order ?: ORDER(a->part, b->part);
}

static int cost_order(const void *left, const void *right)
{
	return place_order(left, right);
}

static int call_order(const void *left, const void *right)
{
	const struct call *a = left, *b = right;
	return place_order(&a->from, &b->from) ?: ORDER(a->callee, b->callee);
}

static int jump_order(const void *left, const void *right)
{
	const struct jump *a = left, *b = right;
	int order = place_order(&a->from, &b->from) ?: location_order(&a->target, &b->target);
	return order ?: ORDER(a->is_conditional, b->is_conditional);
}

static void merge_amounts(struct profile *profile, uint32_t to, uint32_t from)
{
	amounts_add(profile_amounts(profile, to), profile_amounts(profile, from),
		    profile->events.count);
}

static void merge_costs(struct profile *profile, void *to, const void *from)
{
	merge_amounts(profile, ((struct cost *)to)->amounts, ((const struct cost *)from)->amounts);
}

static void merge_calls(struct profile *profile, void *to, const void *from)
{
	struct call *sum = to;
	const struct call *call = from;
	merge_amounts(profile, sum->amounts, call->amounts);
	sum->count = saturated_sum(sum->count, call->count);
}

static void merge_jumps(struct profile *profile, void *to, const void *from)
{
	(void)profile;
	struct jump *sum = to;
	const struct jump *jump = from;
	sum->taken = saturated_sum(sum->taken, jump->taken);
	sum->executed = saturated_sum(sum->executed, jump->executed);
}

// Each item begins with a struct place. Grouping them by function in one pass leaves only short
// runs to compare. Returns the new array, and frees the old one.
static void *sort_and_merge(struct profile *profile, void *items, size_t *count, size_t size,
			    int (*order)(const void *, const void *), merger *merge)
{
	CLEANUP(free_memory) size_t *next = allocate(profile->functions.count + 1, sizeof(*next));
	char *from = items, *sorted = reallocate(NULL, *count, size);
	for (size_t i = 0; i < *count; i++)
		next[((struct place *)(from + i * size))->function + 1]++;
	for (size_t function = 1; function < profile->functions.count; function++)
		next[function] += next[function - 1];
	for (size_t i = 0; i < *count; i++)
		memcpy(sorted + next[((struct place *)(from + i * size))->function]++ * size,
		       from + i * size, size);
	free(items);
	for (size_t function = 0, start = 0; function < profile->functions.count;
	     start = next[function++])
		if (next[function] - start > 1)
			qsort(sorted + start * size, next[function] - start, size, order);

	size_t kept = 0;
	for (size_t i = 0; i < *count; i++) {
		if (kept && order(sorted + (kept - 1) * size, sorted + i * size) == 0)
			merge(profile, sorted + (kept - 1) * size, sorted + i * size);
		else
			memmove(sorted + kept++ * size, sorted + i * size, size);
	}
	*count = kept;
	return reallocate(sorted, kept, size);
}

static void move_amounts(struct profile *profile, const uint64_t *old, uint32_t *row)
{
	size_t events = profile->events.count;
	const uint64_t *amounts = old + *row * events;
	*row = profile->amounts.count++;
	memcpy(profile_amounts(profile, *row), amounts, events * sizeof(*amounts));
}

static void drop_unused_amounts(struct profile *profile)
{
	size_t used = profile->costs.count + profile->calls.count + profile->stacks.count;
	CLEANUP(free_memory) uint64_t *old = profile->amounts.items;
	profile->amounts.items =
		reallocate(NULL, used, MAX(profile->events.count, 1) * sizeof(*old));
	profile->amounts.capacity = used;
	profile->amounts.count = 0;
	ARRAY_FOR_EACH(cost, profile->costs)
		move_amounts(profile, old, &cost->amounts);
	ARRAY_FOR_EACH(call, profile->calls)
		move_amounts(profile, old, &call->amounts);
	ARRAY_FOR_EACH(stack, profile->stacks)
		move_amounts(profile, old, &stack->amounts);
}

#define NORMALIZE(array, order, merge)                                          \
	((array).items = sort_and_merge(profile, (array).items, &(array).count, \
					sizeof(*(array).items), order, merge),  \
	 (array).capacity = (array).count)

void profile_normalize(struct profile *profile)
{
	NORMALIZE(profile->costs, cost_order, merge_costs);
	NORMALIZE(profile->calls, call_order, merge_calls);
	NORMALIZE(profile->jumps, jump_order, merge_jumps);
	drop_unused_amounts(profile);
	profile->tidy_size = profile->amounts.count;
}

void profile_tidy(struct profile *profile)
{
	const size_t harmless = 1 << 17;
	if (profile->amounts.count > 2 * profile->tidy_size + harmless)
		profile_normalize(profile);
}
