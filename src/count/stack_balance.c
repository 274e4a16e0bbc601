#include "count/stack_balance.h"

#include "profile/stacks.h"

// For each function: what its stacks lack. The caller frees it.
static int64_t *find_deficits(const struct profile *profile, size_t event)
{
	int64_t *deficits = allocate(profile->functions.count, sizeof(*deficits));
	ARRAY_FOR_EACH(cost, profile->costs)
		deficits[cost->place.function] +=
			(int64_t)profile_amounts(profile, cost->amounts)[event];
	ARRAY_FOR_EACH(stack, profile->stacks)
		deficits[stack->function] -=
			(int64_t)profile_amounts(profile, stack->amounts)[event];
	return deficits;
}

static void take_surpluses(struct profile *profile, size_t event, int64_t *deficits)
{
	ARRAY_FOR_EACH(stack, profile->stacks) {
		uint64_t *amount = &profile_amounts(profile, stack->amounts)[event];
		int64_t taken = MIN((int64_t)*amount, MAX(-deficits[stack->function], 0));
		*amount -= taken;
		deficits[stack->function] += taken;
	}
}

// For each function: the index of its costliest stack, plus one; or 0. The caller frees it.
static uint32_t *find_costliest(const struct profile *profile, size_t event)
{
	uint32_t *costliest = allocate(profile->functions.count, sizeof(*costliest));
	for (uint32_t i = 0; i < profile->stacks.count; i++) {
		uint32_t *best = &costliest[profile->stacks.items[i].function];
		if (!*best ||
		    stacks_amounts(profile, i)[event] > stacks_amounts(profile, *best - 1)[event])
			*best = i + 1;
	}
	return costliest;
}

// A deficit goes to the function's costliest stack, unless it may be the cost of lost stacks.
static void fill_deficits(struct profile *profile, size_t event, const int64_t *deficits)
{
	size_t functions = profile->functions.count;
	bool may_have_lost_stacks = profile->has_folded_stacks;
	CLEANUP(free_memory) uint32_t *costliest = find_costliest(profile, event);
	for (uint32_t function = 0; function < functions; function++) {
		if (deficits[function] <= 0)
			continue;
		uint32_t stack = costliest[function] - 1;
		if (may_have_lost_stacks || !costliest[function])
			stack = stacks_push(
				profile, 0,
				stacks_push(profile, 0, NO_STACK, stacks_elision(profile)),
				function);
		stacks_amounts(profile, stack)[event] += deficits[function];
	}
}

static bool balance_event(struct profile *profile, size_t event)
{
	CLEANUP(free_memory) int64_t *deficits = find_deficits(profile, event);
	if (amounts_are_zero((const uint64_t *)deficits, profile->functions.count))
		return true;
	take_surpluses(profile, event, deficits);
	fill_deficits(profile, event, deficits);
	return false;
}

bool stack_balance(struct profile *profile)
{
	bool agreed = true;
	for (size_t event = 0; event < profile->events.count; event++)
		agreed &= balance_event(profile, event);
	return agreed;
}
