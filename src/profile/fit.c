#include "profile/fit.h"

#include "profile/flow.h"
#include "profile/stacks.h"

#define OWN_COST UINT32_MAX

// A function's own cost, or its calls to another.
struct account {
	uint32_t function, callee, part;
	uint32_t places;
};

// A row of amounts has the number of calls after the events.
struct fitter {
	struct profile *profile;
	size_t width;
	ARRAY_OF(struct account) accounts;
	struct row_index index;
	ARRAY_OF(uint64_t) by_stack, by_place; // A row for each account: what is not yet settled.
	bool is_estimate;
};

static uint32_t find_account(struct fitter *self, uint32_t function, uint32_t callee, uint32_t part)
{
	const uint32_t key[] = { function, callee, part };
	uint32_t account = ROW_INDEX_FIND(&self->index, self->accounts, key);
	if (account == self->accounts.count) {
		ARRAY_ADD(self->accounts, { function, callee, part });
		ARRAY_EXTEND(self->by_stack, self->accounts.count * self->width, 0);
		ARRAY_EXTEND(self->by_place, self->accounts.count * self->width, 0);
	}
	return account;
}

static void add_to_row(const struct fitter *self, uint64_t *row, const uint64_t *amounts,
		       uint64_t calls)
{
	amounts_add(row, amounts, self->width - 1);
	amounts_add(row + self->width - 1, &calls, 1);
}

static void add_stacks(struct fitter *self)
{
	const struct profile *profile = self->profile;
	CLEANUP(free_memory) uint64_t *sums = stacks_inclusive(profile);
	for (uint32_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		uint32_t own = find_account(self, stack->function, OWN_COST, stack->part);
		add_to_row(self, self->by_stack.items + own * self->width,
			   stacks_amounts(profile, i), 0);
		if (stack->parent == NO_STACK)
			continue;
		uint32_t calls = find_account(self, profile->stacks.items[stack->parent].function,
					      stack->function, stack->part);
		add_to_row(self, self->by_stack.items + calls * self->width,
			   sums + i * profile->events.count, stack->calls);
	}
}

static void add_place(struct fitter *self, const struct place *place, uint32_t callee,
		      uint32_t amounts, uint64_t calls)
{
	uint32_t account = find_account(self, place->function, callee, place->part);
	self->accounts.items[account].places++;
	add_to_row(self, self->by_place.items + account * self->width,
		   profile_amounts(self->profile, amounts), calls);
}

// Returns whether anything is left at the place.
static bool settle(struct fitter *self, const struct place *place, uint32_t callee,
		   uint32_t amounts, uint64_t *calls)
{
	uint32_t account = find_account(self, place->function, callee, place->part);
	uint64_t *wanted = self->by_stack.items + account * self->width;
	uint64_t *found = self->by_place.items + account * self->width;
	bool is_left = false;
	for (size_t i = 0; i < self->width; i++) {
		uint64_t *amount =
			i + 1 < self->width ? &profile_amounts(self->profile, amounts)[i] : calls;
		uint64_t before = *amount;
		self->is_estimate |= wanted[i] && wanted[i] != found[i] &&
				     self->accounts.items[account].places > 1;
		*amount = before ? take_share(&wanted[i], before, found[i]) : 0;
		found[i] -= MIN(found[i], before);
		is_left |= *amount != 0;
	}
	return is_left;
}

// What only the stacks know of has no line.
static void add_unsettled(struct fitter *self)
{
	struct profile *profile = self->profile;
	size_t events = profile->events.count;
	for (size_t i = 0; i < self->accounts.count; i++) {
		const struct account *account = &self->accounts.items[i];
		const uint64_t *left = self->by_stack.items + i * self->width;
		if (amounts_are_zero(left, self->width))
			continue;
		struct place place = {
			account->function,
			account->part,
			{ .file = profile->functions.items[account->function].file }
		};
		struct call call = { place, .callee = account->callee, .count = left[events] };
		amounts_add(account->callee == OWN_COST ? profile_add_cost(profile, place)
							: profile_add_call(profile, call),
			    left, events);
	}
}

static bool is_whole(struct fitter *self, const struct place *place)
{
	size_t first = find_account(self, place->function, OWN_COST, place->part) * self->width;
	return self->by_stack.items[first] >= self->by_place.items[first];
}

void fit_to_stacks(struct profile *profile)
{
	struct fitter self = { profile, profile->events.count + 1 };
	add_stacks(&self);
	ARRAY_FOR_EACH(cost, profile->costs)
		add_place(&self, &cost->place, OWN_COST, cost->amounts, 0);
	ARRAY_FOR_EACH(call, profile->calls)
		add_place(&self, &call->from, call->callee, call->amounts, call->count);

	ARRAY_KEEP(jump, profile->jumps, is_whole(&self, &jump->from));
	ARRAY_KEEP(cost, profile->costs,
		   settle(&self, &cost->place, OWN_COST, cost->amounts, &(uint64_t){ 0 }));
	ARRAY_KEEP(call, profile->calls,
		   settle(&self, &call->from, call->callee, call->amounts, &call->count));
	add_unsettled(&self);
	profile_normalize(profile);
	profile->has_estimated_copies |=
		self.is_estimate && profile->inlinings.count && !profile->has_copies;
	if (self.is_estimate && profile->has_lines)
		profile_note(profile, "Each function's cost under the filter is exact, but its "
				      "division among the function's lines is estimated.");
	row_index_free(&self.index);
	free(self.accounts.items);
	free(self.by_stack.items);
	free(self.by_place.items);
}
