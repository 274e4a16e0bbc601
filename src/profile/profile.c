#include "profile/profile.h"

#include "base/text.h"

#include <string.h>

struct profile *profile_new(void)
{
	struct profile *profile = allocate(1, sizeof(*profile));
	names_add(&profile->names, UNKNOWN_NAME);
	return profile;
}

struct profile *profile_copy(const struct profile *profile)
{
	struct profile *copy = profile_new();
	if (!profile)
		return copy;
	ARRAY_FOR_EACH(name, profile->names.all)
		names_add(&copy->names, name->bytes);
	ARRAY_FOR_EACH(function, profile->functions)
		profile_function(copy, *function);
	ARRAY_FOR_EACH(cost, profile->costs)
		ARRAY_ADD(copy->costs, *cost);
	ARRAY_FOR_EACH(call, profile->calls)
		ARRAY_ADD(copy->calls, *call);
	ARRAY_FOR_EACH(jump, profile->jumps)
		ARRAY_ADD(copy->jumps, *jump);
	return copy;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	names_free(&profile->names);
	names_free(&profile->function_numbers);
	free(profile->functions.items);
	free(profile->costs.items);
	free(profile->calls.items);
	free(profile->jumps.items);
	free(profile);
}

uint32_t profile_name(struct profile *profile, const char *text)
{
	if (!text[strspn(text, " ")])
		return 0;
	CLEANUP(free_memory) char *line = text_printable(text);
	return names_add(&profile->names, line);
}

uint32_t profile_function(struct profile *profile, struct function function)
{
	uint32_t number = names_add_bytes(&profile->function_numbers, &function, sizeof(function));
	if (number == profile->functions.count)
		ARRAY_ADD(profile->functions, function);
	return number;
}

static int location_order(const struct location *a, const struct location *b)
{
	return ORDER(a->address, b->address) ?: ORDER(a->file, b->file) ?: ORDER(a->inlined, b->inlined) ?: ORDER(a->line, b->line);
}

int cost_order(const void *left, const void *right)
{
	const struct cost *a = left, *b = right;
	return ORDER(a->function, b->function) ?: location_order(&a->location, &b->location);
}

static int call_order(const void *left, const void *right)
{
	const struct call *a = left, *b = right;
	return cost_order(&a->from, &b->from) ?: ORDER(a->callee, b->callee);
}

static int jump_order(const void *left, const void *right)
{
	const struct jump *a = left, *b = right;
	return cost_order(&a->from, &b->from) ?: location_order(&a->target, &b->target) ?: ORDER(a->is_conditional, b->is_conditional);
}

void cost_add(struct cost *to, const struct cost *from)
{
	to->instructions += from->instructions;
	for (size_t event = 0; event < OTHER_EVENTS; event++)
		to->others[event] += from->others[event];
}

static void merge_costs(void *to, const void *from)
{
	cost_add(to, from);
}

static void merge_calls(void *to, const void *from)
{
	cost_add(to, from);
	((struct call *)to)->count += ((const struct call *)from)->count;
}

static void merge_jumps(void *to, const void *from)
{
	((struct jump *)to)->taken += ((const struct jump *)from)->taken;
	((struct jump *)to)->executed += ((const struct jump *)from)->executed;
}

// Each item begins with a struct cost. Grouping them by function in one pass leaves only short runs
// to compare. Returns the new array, and frees the old one.
static void *sort_and_merge(const struct profile *profile, void *items, size_t *count, size_t size,
			    int (*order)(const void *, const void *),
			    void (*merge)(void *, const void *))
{
	CLEANUP(free_memory) size_t *next = allocate(profile->functions.count + 1, sizeof(*next));
	char *from = items, *sorted = reallocate(NULL, *count, size);
	for (size_t i = 0; i < *count; i++)
		next[((struct cost *)(from + i * size))->function + 1]++;
	for (size_t function = 1; function < profile->functions.count; function++)
		next[function] += next[function - 1];
	for (size_t i = 0; i < *count; i++)
		memcpy(sorted + next[((struct cost *)(from + i * size))->function]++ * size,
		       from + i * size, size);
	for (size_t function = 0, start = 0; function < profile->functions.count;
	     start = next[function++])
		qsort(sorted + start * size, next[function] - start, size, order);
	free(items);

	size_t kept = 0;
	for (size_t i = 0; i < *count; i++) {
		if (kept && order(sorted + (kept - 1) * size, sorted + i * size) == 0)
			merge(sorted + (kept - 1) * size, sorted + i * size);
		else
			memmove(sorted + kept++ * size, sorted + i * size, size);
	}
	*count = kept;
	return sorted;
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
}

uint64_t profile_total(const struct profile *profile)
{
	uint64_t total = 0;
	ARRAY_FOR_EACH(cost, profile->costs)
		total += cost->instructions;
	return total;
}
