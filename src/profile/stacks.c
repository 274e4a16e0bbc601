#include "profile/stacks.h"

uint32_t stacks_push_from(struct profile *profile, uint32_t part, uint32_t parent,
			  uint32_t inlining, uint32_t function)
{
	const uint32_t key[] = { parent, function, part, inlining };
	uint32_t index = ROW_INDEX_FIND(&profile->stack_index, profile->stacks, key);
	if (index == profile->stacks.count)
		ARRAY_ADD(profile->stacks,
			  { parent, function, part, inlining, profile_new_amounts(profile) });
	return index;
}

uint32_t stacks_push(struct profile *profile, uint32_t part, uint32_t parent, uint32_t function)
{
	return stacks_push_from(profile, part, parent, 0, function);
}

uint32_t stacks_elision(struct profile *profile)
{
	profile->has_folded_stacks = true;
	return profile_function(profile,
				(struct function){ .name = profile_name(profile, ELISION_NAME) });
}

uint64_t *stacks_inclusive(const struct profile *profile)
{
	size_t events = profile->events.count;
	uint64_t *sums = allocate(profile->stacks.count * events, sizeof(*sums));
	for (size_t i = profile->stacks.count; i--;) {
		uint32_t parent = profile->stacks.items[i].parent;
		amounts_add(sums + i * events, stacks_amounts(profile, i), events);
		if (parent != NO_STACK)
			amounts_add(sums + parent * events, sums + i * events, events);
	}
	return sums;
}

uint32_t *stacks_depth_first(const struct profile *profile)
{
	size_t count = profile->stacks.count;
	CLEANUP(free_memory) uint32_t *above = allocate(count, sizeof(*above));
	for (size_t i = count; i--;)
		if (profile->stacks.items[i].parent != NO_STACK)
			above[profile->stacks.items[i].parent] += above[i] + 1;

	uint32_t *order = allocate(count, sizeof(*order)), next_root = 0;
	CLEANUP(free_memory) uint32_t *next_child = allocate(count, sizeof(*next_child));
	for (uint32_t i = 0; i < count; i++) {
		uint32_t parent = profile->stacks.items[i].parent;
		uint32_t *next = parent == NO_STACK ? &next_root : &next_child[parent];
		order[*next] = i;
		next_child[i] = *next + 1;
		*next += above[i] + 1;
	}
	return order;
}

bool *stacks_find_repeats(const struct profile *profile, const uint32_t *keys, size_t key_count)
{
	const struct stack *stacks = profile->stacks.items;
	bool *repeats = allocate(profile->stacks.count, sizeof(*repeats));
	CLEANUP(free_memory) uint32_t *order = stacks_depth_first(profile);
	CLEANUP(free_memory) uint32_t *open = allocate(key_count, sizeof(*open));
	uint32_t top = NO_STACK;
	for (size_t i = 0; i < profile->stacks.count; i++) {
		for (; top != stacks[order[i]].parent; top = stacks[top].parent)
			open[keys[top]]--;
		top = order[i];
		repeats[top] = open[keys[top]]++;
	}
	return repeats;
}

static uint32_t second_level(struct profile *profile, uint32_t number)
{
	struct function function = profile->functions.items[number];
	CLEANUP(free_memory) char *name = format_text("%s'2", profile_text(profile, function.name));
	function.name = profile_name(profile, name);
	profile->names_have_contexts = true;
	return profile_function(profile, function);
}

static struct place place_of(const struct profile *profile, uint32_t function, uint32_t part)
{
	return (struct place){ function,
			       part,
			       { .file = profile->functions.items[function].file } };
}

void stacks_flatten(struct profile *profile)
{
	size_t events = profile->events.count, count = profile->stacks.count;
	CLEANUP(free_memory) uint64_t *sums = stacks_inclusive(profile);
	CLEANUP(free_memory) uint32_t *functions = allocate(count, sizeof(*functions));
	for (size_t i = 0; i < count; i++)
		functions[i] = profile->stacks.items[i].function;
	CLEANUP(free_memory)
	bool *is_nested = stacks_find_repeats(profile, functions, profile->functions.count);

	for (size_t i = 0; i < count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		if (is_nested[i])
			functions[i] = second_level(profile, functions[i]);
		struct place place = place_of(profile, functions[i], stack->part);
		uint64_t *self = profile_add_cost(profile, place);
		amounts_add(self, stacks_amounts(profile, i), events);
		if (stack->parent == NO_STACK)
			continue;
		struct call call = { place_of(profile, functions[stack->parent], stack->part),
				     .callee = functions[i], .target = place.location,
				     .count = stack->calls };
		amounts_add(profile_add_call(profile, call), sums + i * events, events);
	}
	stacks_drop(profile);
	profile_normalize(profile);
}

void stacks_drop(struct profile *profile)
{
	profile->stacks.count = profile->heap_shares.count = 0;
	profile->has_folded_stacks = false;
	row_index_free(&profile->stack_index);
}

struct stack *stacks_take(struct profile *profile)
{
	profile->stacks.count = profile->stacks.capacity = 0;
	row_index_free(&profile->stack_index);
	return take(profile->stacks.items);
}

void stacks_add(struct profile *profile, uint32_t stack, const struct stack *old)
{
	amounts_add(&profile->stacks.items[stack].calls, &old->calls, 1);
	amounts_add(stacks_amounts(profile, stack), profile_amounts(profile, old->amounts),
		    profile->events.count);
}

void stacks_move_heap_shares(struct profile *profile, const uint32_t *heirs)
{
	ARRAY_FOR_EACH(share, profile->heap_shares)
		if (share->stack != NO_STACK)
			share->stack = heirs[share->stack];
}

void stacks_prune(struct profile *profile, const enum stack_fate *fates, uint32_t stand_in)
{
	size_t count = profile->stacks.count, events = profile->events.count;
	CLEANUP(free_memory) struct stack *old = stacks_take(profile);
	CLEANUP(free_memory) uint32_t *heirs = allocate(count, sizeof(*heirs));
	for (size_t i = 0; i < count; i++) {
		heirs[i] = NO_STACK;
		if (fates[i] == STACK_DROPPED)
			continue;
		uint32_t parent = old[i].parent,
			 heir = parent == NO_STACK ? NO_STACK : heirs[parent];
		if (parent != NO_STACK && fates[parent] == STACK_SKIPPED)
			old[i].inlining = old[parent].inlining;
		if (fates[i] != STACK_SKIPPED) {
			heir = stacks_push_from(profile, old[i].part, heir, old[i].inlining,
						old[i].function);
			profile->stacks.items[heir].calls += old[i].calls;
		}
		heirs[i] = heir;
		if (fates[i] == STACK_EMPTIED ||
		    amounts_are_zero(profile_amounts(profile, old[i].amounts), events))
			continue;
		if (heir == NO_STACK)
			heir = stacks_push(profile, old[i].part, NO_STACK, stand_in);
		amounts_add(stacks_amounts(profile, heir), profile_amounts(profile, old[i].amounts),
			    events);
	}
	stacks_move_heap_shares(profile, heirs);
}
