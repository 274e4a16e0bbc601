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

// Groups the items by function in one pass, which leaves only short runs to compare. Each item
// begins with a struct cost. Returns the sorted array, and frees the other.
static void *sort_by_function(const struct profile *profile, void *items, size_t count, size_t size,
			      int (*order)(const void *, const void *))
{
	CLEANUP(free_memory) size_t *next = allocate(profile->functions.count + 1, sizeof(*next));
	char *from = items, *sorted = reallocate(NULL, count, size);
	for (size_t i = 0; i < count; i++)
		next[((struct cost *)(from + i * size))->function + 1]++;
	for (size_t function = 1; function < profile->functions.count; function++)
		next[function] += next[function - 1];
	for (size_t i = 0; i < count; i++)
		memcpy(sorted + next[((struct cost *)(from + i * size))->function]++ * size,
		       from + i * size, size);
	for (size_t function = 0, start = 0; function < profile->functions.count;
	     start = next[function++])
		qsort(sorted + start * size, next[function] - start, size, order);
	free(items);
	return sorted;
}

void profile_normalize(struct profile *profile)
{
	struct cost *costs = profile->costs.items = sort_by_function(
		profile, profile->costs.items, profile->costs.count, sizeof(*costs), cost_order);
	size_t kept = 0;
	for (size_t i = 0; i < profile->costs.count; i++) {
		if (kept && cost_order(&costs[kept - 1], &costs[i]) == 0)
			costs[kept - 1].instructions += costs[i].instructions;
		else
			costs[kept++] = costs[i];
	}
	profile->costs.capacity = profile->costs.count = kept;

	struct call *calls = profile->calls.items = sort_by_function(
		profile, profile->calls.items, profile->calls.count, sizeof(*calls), call_order);
	kept = 0;
	for (size_t i = 0; i < profile->calls.count; i++) {
		if (kept && call_order(&calls[kept - 1], &calls[i]) == 0) {
			calls[kept - 1].from.instructions += calls[i].from.instructions;
			calls[kept - 1].count += calls[i].count;
		} else {
			calls[kept++] = calls[i];
		}
	}
	profile->calls.capacity = profile->calls.count = kept;
}

uint64_t profile_total(const struct profile *profile)
{
	uint64_t total = 0;
	ARRAY_FOR_EACH(cost, profile->costs)
		total += cost->instructions;
	return total;
}
