#include "profile/filter.h"

#include "profile/fit.h"
#include "profile/flow.h"
#include "profile/stacks.h"

// Shares settle within a few passes, except in deep recursion, where the first pass is close.
#define PASSES 12

static void focus_stacks(struct profile *profile, const bool *is_chosen)
{
	const struct stack *stacks = profile->stacks.items;
	CLEANUP(free_memory)
	enum stack_fate *fates = allocate(profile->stacks.count, sizeof(*fates));
	for (size_t i = 0; i < profile->stacks.count; i++) {
		bool is_inside =
			stacks[i].parent != NO_STACK && fates[stacks[i].parent] == STACK_KEPT;
		fates[i] = is_inside || is_chosen[stacks[i].function] ? STACK_KEPT : STACK_DROPPED;
	}
	for (size_t i = profile->stacks.count; i--;)
		if (fates[i] != STACK_DROPPED && stacks[i].parent != NO_STACK &&
		    fates[stacks[i].parent] == STACK_DROPPED)
			fates[stacks[i].parent] = STACK_EMPTIED;
	profile->heap_shares.count = 0;
	stacks_prune(profile, fates, 0);
	if (profile_has_places(profile))
		fit_to_stacks(profile);
	if (profile->timings.count)
		profile_note(profile, "Durations are of all calls, also those outside the focus.");
}

// For each function, in one event.
struct shares {
	long double *inside;  // Of its cost: what is spent inside a chosen function, or in one.
	long double *leading; // Of its inclusive cost: what is spent in a chosen one that it calls.
};

// The mean of the neighbours' shares, weighted by cost. The first pass ignores links that close a
// cycle, whose other ends have no share yet.
static long double mean_share(const struct flow *flow, uint32_t node, size_t event, bool of_callers,
			      const long double *shares, bool is_first)
{
	long double sum = 0;
	long double whole = flow_row(flow, of_callers ? flow->started : flow->self, node)[event];
	FLOW_FOR_EACH(index, of_callers ? flow->in : flow->out, node) {
		const struct flow_link *link = &flow->links.items[*index];
		if (is_first && flow->rank[link->from] > flow->rank[link->to])
			continue;
		// A call that costs nothing still tells where its callee belongs.
		long double weight = flow_link_amounts(flow, *index)[event] ?: 1e-30L;
		sum += weight * shares[of_callers ? link->from : link->to];
		whole += weight;
	}
	return whole ? sum / whole : 0;
}

static long double *spread(const struct flow *flow, const bool *is_chosen, size_t event,
			   bool downward)
{
	long double *shares = allocate(flow->node_count, sizeof(*shares));
	for (int pass = 0; pass < PASSES; pass++) {
		for (size_t i = 0; i < flow->node_count; i++) {
			uint32_t node = flow->order[downward ? i : flow->node_count - 1 - i];
			shares[node] = is_chosen[node] ? 1
						       : mean_share(flow, node, event, downward,
								    shares, pass == 0);
		}
	}
	return shares;
}

// What rounding loses is carried to the next amount, so that the total is right.
static uint64_t scale(uint64_t amount, long double share, long double *carry)
{
	if (share >= 1 || share <= 0)
		return share >= 1 ? amount : 0;
	long double exact = amount * share + *carry;
	uint64_t rounded = exact <= 0 ? 0 : exact >= amount ? amount : (uint64_t)(exact + 0.5L);
	*carry = exact - rounded;
	return rounded;
}

// Returns whether any function lay only partly inside.
static bool scale_event(struct profile *profile, const struct shares *shares, size_t event)
{
	bool is_estimate = false;
	long double carry = 0;
	ARRAY_FOR_EACH(cost, profile->costs) {
		uint64_t *amount = &profile_amounts(profile, cost->amounts)[event], whole = *amount;
		*amount = scale(whole, shares->inside[cost->place.function], &carry);
		is_estimate |= *amount && *amount != whole;
	}
	ARRAY_FOR_EACH(call, profile->calls) {
		long double inside = shares->inside[call->from.function];
		uint64_t *amount = &profile_amounts(profile, call->amounts)[event];
		*amount = scale(*amount, inside + (1 - inside) * shares->leading[call->callee],
				&(long double){ 0 });
		if (event == 0 && !shares->leading[call->callee])
			call->count = scale(call->count, inside, &(long double){ 0 });
	}
	return is_estimate;
}

static void focus_calls(struct profile *profile, const bool *is_chosen)
{
	size_t events = profile->events.count;
	CLEANUP(flow_free)
	struct flow flow = flow_of_profile(profile, NULL, profile->functions.count);
	flow_analyze(&flow, 0);
	for (size_t event = 0; event < events; event++) {
		CLEANUP(free_memory) long double *inside = spread(&flow, is_chosen, event, true);
		CLEANUP(free_memory) long double *leading = spread(&flow, is_chosen, event, false);
		if (scale_event(profile, &(struct shares){ inside, leading }, event))
			profile_note(profile,
				     "The costs of functions that are also called outside "
				     "the focus are estimated. count --stacks makes them exact.");
		if (event == 0)
			ARRAY_KEEP(jump, profile->jumps, inside[jump->from.function] >= 1);
	}
	ARRAY_KEEP(cost, profile->costs,
		   !amounts_are_zero(profile_amounts(profile, cost->amounts), events));
	ARRAY_KEEP(call, profile->calls,
		   call->count ||
			   !amounts_are_zero(profile_amounts(profile, call->amounts), events));
}

void filter_focus(struct profile *profile, const bool *is_chosen)
{
	if (profile->stacks.count)
		focus_stacks(profile, is_chosen);
	else
		focus_calls(profile, is_chosen);
}
