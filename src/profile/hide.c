// Hidden functions are dissolved from the leaves up: each call to one takes its share of the
// function's own cost and of its calls to visible functions. A hidden cycle dissolves as a whole.
#include "profile/filter.h"

#include "profile/fit.h"
#include "profile/flow.h"
#include "profile/stacks.h"

#include <string.h>

typedef ARRAY_OF(struct call) call_list;

// What a cycle of hidden functions did in one part. Amounts are rows of the profile's.
struct pool {
	uint32_t part, self;
	call_list entries, exits;
};

struct hider {
	struct profile *profile;
	const bool *is_hidden;
	uint32_t stand_in;
	struct names nodes; // Of each hidden function and its part.
	struct flow flow;
	struct pool *pools; // For each cycle of the flow.

	struct names exit_numbers; // Of each pool and callee.
	ARRAY_OF(uint32_t) exit_indexes;
};

static uint32_t node_of(struct hider *self, uint32_t function, uint32_t part)
{
	const uint32_t key[] = { function, part };
	return names_add_bytes(&self->nodes, key, sizeof(key));
}

// NULL for a visible function.
static struct pool *pool_of(struct hider *self, uint32_t function, uint32_t part)
{
	if (!self->is_hidden[function])
		return NULL;
	struct pool *pool = &self->pools[self->flow.cycle[node_of(self, function, part)]];
	pool->part = part;
	return pool;
}

static void find_pools(struct hider *self)
{
	struct profile *profile = self->profile;
	ARRAY_FOR_EACH(cost, profile->costs)
		if (self->is_hidden[cost->place.function])
			node_of(self, cost->place.function, cost->place.part);
	ARRAY_FOR_EACH(call, profile->calls) {
		if (self->is_hidden[call->from.function])
			node_of(self, call->from.function, call->from.part);
		if (self->is_hidden[call->callee])
			node_of(self, call->callee, call->from.part);
	}
	self->flow = flow_new(self->nodes.all.count, 1);
	ARRAY_FOR_EACH(call, profile->calls)
		if (self->is_hidden[call->from.function] && self->is_hidden[call->callee])
			flow_add_link(&self->flow,
				      node_of(self, call->from.function, call->from.part),
				      node_of(self, call->callee, call->from.part), 0, NULL);
	flow_analyze(&self->flow, 0);
	self->pools = allocate(self->flow.node_count, sizeof(*self->pools));
	for (size_t i = 0; i < self->flow.node_count; i++)
		self->pools[i].self = profile_new_amounts(profile);
}

// `amounts` does not point into the profile.
static void charge_cost(struct hider *self, struct place place, const uint64_t *amounts)
{
	struct profile *profile = self->profile;
	const struct pool *pool = pool_of(self, place.function, place.part);
	if (pool || !amounts_are_zero(amounts, profile->events.count))
		amounts_add(pool ? profile_amounts(profile, pool->self)
				 : profile_add_cost(profile, place),
			    amounts, profile->events.count);
}

// The callee is visible, and `amounts` does not point into the profile.
static void charge_call(struct hider *self, struct call call, const uint64_t *amounts)
{
	struct profile *profile = self->profile;
	struct pool *pool = pool_of(self, call.from.function, call.from.part);
	if (!pool) {
		amounts_add(profile_add_call(profile, call), amounts, profile->events.count);
		return;
	}
	const uint32_t key[] = { pool - self->pools, call.callee };
	uint32_t number = names_add_bytes(&self->exit_numbers, key, sizeof(key));
	if (number == self->exit_indexes.count) {
		ARRAY_ADD(self->exit_indexes, pool->exits.count);
		ARRAY_ADD(pool->exits,
			  { call.from, profile_new_amounts(profile), call.callee, call.target });
	}
	struct call *exit = &pool->exits.items[self->exit_indexes.items[number]];
	exit->count = saturated_sum(exit->count, call.count);
	amounts_add(profile_amounts(profile, exit->amounts), amounts, profile->events.count);
}

static void copy_amounts(const struct profile *profile, uint32_t row, uint64_t *copy)
{
	memcpy(copy, profile_amounts(profile, row), profile->events.count * sizeof(*copy));
}

static void fill_pools(struct hider *self)
{
	struct profile *profile = self->profile;
	const bool *is_hidden = self->is_hidden;
	uint64_t amounts[MOST_EVENTS];
	ARRAY_FOR_EACH(cost, profile->costs) {
		copy_amounts(profile, cost->amounts, amounts);
		if (is_hidden[cost->place.function])
			charge_cost(self, cost->place, amounts);
	}
	ARRAY_FOR_EACH(call, profile->calls) {
		struct pool *from = pool_of(self, call->from.function, call->from.part);
		struct pool *to = pool_of(self, call->callee, call->from.part);
		copy_amounts(profile, call->amounts, amounts);
		if (to && to != from)
			ARRAY_ADD(to->entries, *call);
		else if (from && !to)
			charge_call(self, *call, amounts);
	}
	ARRAY_KEEP(cost, profile->costs, !is_hidden[cost->place.function]);
	ARRAY_KEEP(call, profile->calls,
		   !is_hidden[call->from.function] && !is_hidden[call->callee]);
	ARRAY_KEEP(jump, profile->jumps, !is_hidden[jump->from.function]);
}

static void take_amounts(const struct profile *profile, uint32_t row, const uint64_t *part,
			 const uint64_t *whole, uint64_t *taken)
{
	for (size_t event = 0; event < profile->events.count; event++)
		taken[event] = take_share(&profile_amounts(profile, row)[event], part[event],
					  whole[event]);
}

// Moves the share `part / whole` of what is left in the pool to the place.
static void pay_out(struct hider *self, struct pool *pool, struct place place, const uint64_t *part,
		    const uint64_t *whole)
{
	uint64_t taken[MOST_EVENTS];
	take_amounts(self->profile, pool->self, part, whole, taken);
	charge_cost(self, place, taken);
	ARRAY_FOR_EACH(exit, pool->exits) {
		struct call call = { place, 0, exit->callee, exit->target,
				     take_share(&exit->count, part[0], whole[0]) };
		take_amounts(self->profile, exit->amounts, part, whole, taken);
		if (call.count || !amounts_are_zero(taken, self->profile->events.count))
			charge_call(self, call, taken);
	}
}

// Otherwise the calls know more than the stacks.
static bool has_whole_stacks(const struct profile *profile)
{
	return profile->stacks.count && !profile->has_folded_stacks;
}

static void dissolve(struct hider *self, struct pool *pool)
{
	struct profile *profile = self->profile;
	size_t events = profile->events.count;
	uint64_t whole[MOST_EVENTS] = { 0 }, paid[MOST_EVENTS] = { 0 }, part[MOST_EVENTS] = { 0 };
	copy_amounts(profile, pool->self, whole);
	ARRAY_FOR_EACH(exit, pool->exits)
		amounts_add(whole, profile_amounts(profile, exit->amounts), events);
	ARRAY_FOR_EACH(entry, pool->entries)
		amounts_add(paid, profile_amounts(profile, entry->amounts), events);
	// A surplus has no caller, unless it is too small to be more than rounding.
	for (size_t event = 0; event < events; event++)
		if (whole[event] - MIN(whole[event], paid[event]) <= paid[event] / ROUNDING_SHARE)
			whole[event] = paid[event];

	ARRAY_FOR_EACH(entry, pool->entries) {
		copy_amounts(profile, entry->amounts, part);
		pay_out(self, pool, entry->from, part, whole);
		for (size_t event = 0; event < events; event++)
			whole[event] -= MIN(whole[event], part[event]);
	}
	pay_out(self, pool, (struct place){ self->stand_in, pool->part }, whole, whole);
	if (pool->entries.count > 1 && pool->exits.count && !has_whole_stacks(profile))
		profile_note(profile,
			     "Calls that pass through hidden functions are divided among "
			     "their callers by estimate. count --stacks makes them exact.");
	free(pool->entries.items);
	free(pool->exits.items);
}

static void hide_calls(struct profile *profile, const bool *is_hidden, uint32_t stand_in)
{
	struct hider self = { profile, is_hidden, stand_in };
	find_pools(&self);
	fill_pools(&self);
	for (size_t cycle = self.flow.node_count; cycle--;)
		if (self.flow.cycle_size[cycle])
			dissolve(&self, &self.pools[cycle]);
	names_free(&self.nodes);
	names_free(&self.exit_numbers);
	flow_free(&self.flow);
	free(self.exit_indexes.items);
	free(self.pools);
	profile_normalize(profile);
}

static void hide_stacks(struct profile *profile, const bool *is_hidden, uint32_t stand_in)
{
	CLEANUP(free_memory)
	enum stack_fate *fates = allocate(profile->stacks.count, sizeof(*fates));
	for (size_t i = 0; i < profile->stacks.count; i++)
		fates[i] =
			is_hidden[profile->stacks.items[i].function] ? STACK_SKIPPED : STACK_KEPT;
	stacks_prune(profile, fates, stand_in);
}

void filter_hide(struct profile *profile, const bool *is_hidden)
{
	size_t count = profile->functions.count;
	uint32_t stand_in = profile_function(
		profile, (struct function){ .name = profile_name(profile, HIDDEN_NAME) });
	// The stand_in may be new, and is never hidden.
	CLEANUP(free_memory) bool *flags = copy_bytes(is_hidden, count * sizeof(*flags));
	flags[stand_in] = false;
	hide_stacks(profile, flags, stand_in);
	if (!profile_has_places(profile))
		return;
	hide_calls(profile, flags, stand_in);
	if (has_whole_stacks(profile))
		fit_to_stacks(profile);
}
