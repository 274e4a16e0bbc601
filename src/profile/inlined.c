#include "profile/inlined.h"

#include "profile/apportion.h"
#include "profile/stacks.h"

#define NO_SCOPE UINT32_MAX

// A stack's piece of an inlining is proportional if it has at least this share of the total.
#define FINEST_SHARE 200000

// The code of a function in one part: that of an inlining, or with 0 the rest.
struct scope {
	uint32_t host, part, inlining;
	uint32_t outer, root; // Scopes with lower indexes. The root has no inlining.
	uint32_t function;    // The copy, or the host.
	uint32_t own, whole;  // Rows of the profile's amounts.
};

struct expander {
	struct profile *profile;
	ARRAY_OF(struct scope) scopes;
	struct row_index index;
	ARRAY_OF(uint32_t) path; // Scratch.
};

static uint32_t look_up(struct expander *self, uint32_t host, uint32_t part, uint32_t inlining)
{
	const uint32_t key[] = { host, part, inlining };
	return ROW_INDEX_FIND(&self->index, self->scopes, key);
}

static uint32_t add_scope(struct expander *self, struct scope scope)
{
	struct profile *profile = self->profile;
	scope.function = scope.host;
	scope.root = self->scopes.count;
	if (scope.inlining) {
		const struct inlining *inlining = profile_inlining_at(profile, scope.inlining);
		scope.root = self->scopes.items[scope.outer].root;
		scope.function = profile_function(
			profile, (struct function){ profile->functions.items[scope.host].object,
						    inlining->file, inlining->name, scope.inlining,
						    scope.host });
	}
	scope.own = profile_new_amounts(profile);
	scope.whole = profile_new_amounts(profile);
	ARRAY_ADD(self->scopes, scope);
	return self->scopes.count - 1;
}

static uint32_t find_scope(struct expander *self, uint32_t host, uint32_t part, uint32_t inlining)
{
	uint32_t scope;
	self->path.count = 0;
	while ((scope = look_up(self, host, part, inlining)) == self->scopes.count && inlining) {
		ARRAY_ADD(self->path, inlining);
		inlining = profile_inlining_at(self->profile, inlining)->outer;
	}
	if (scope == self->scopes.count)
		add_scope(self, (struct scope){ host, part, 0, NO_SCOPE });
	while (self->path.count)
		scope = add_scope(
			self,
			(struct scope){ host, part, self->path.items[--self->path.count], scope });
	return scope;
}

static void add_row(const struct profile *profile, uint32_t to, uint32_t from)
{
	amounts_add(profile_amounts(profile, to), profile_amounts(profile, from),
		    profile->events.count);
}

// The scope lives until the next is found.
static const struct scope *move_to_copy(struct expander *self, struct place *place)
{
	uint32_t scope = find_scope(self, place->function, place->part, place->location.inlining);
	place->function = self->scopes.items[scope].function;
	place->location.inlined = 0;
	return &self->scopes.items[scope];
}

static void move_places(struct expander *self)
{
	struct profile *profile = self->profile;
	ARRAY_FOR_EACH(cost, profile->costs) {
		const struct scope *scope = move_to_copy(self, &cost->place);
		add_row(profile, scope->own, cost->amounts);
		add_row(profile, scope->whole, cost->amounts);
	}
	ARRAY_FOR_EACH(call, profile->calls)
		add_row(profile, move_to_copy(self, &call->from)->whole, call->amounts);
	ARRAY_FOR_EACH(jump, profile->jumps)
		move_to_copy(self, &jump->from);
}

static void call_copies(struct expander *self)
{
	struct profile *profile = self->profile;
	for (size_t i = self->scopes.count; i--;) {
		const struct scope *scope = &self->scopes.items[i];
		if (!scope->inlining)
			continue;
		const struct scope *outer = &self->scopes.items[scope->outer];
		const struct inlining *inlining = profile_inlining_at(profile, scope->inlining);
		struct location site = { 0, inlining->call_file, inlining->call_line,
					 .inlining = outer->inlining };
		add_row(profile, outer->whole, scope->whole);
		ARRAY_ADD(profile->calls, { { outer->function, scope->part, site },
					    scope->whole,
					    scope->function,
					    { .file = inlining->file } });
	}
}

// Puts the copies that lead to the scope on top of its host's stack.
static uint32_t push_copies(struct expander *self, uint32_t stack, uint32_t innermost)
{
	const struct scope *scopes = self->scopes.items;
	self->path.count = 0;
	for (uint32_t at = innermost; scopes[at].inlining; at = scopes[at].outer)
		ARRAY_ADD(self->path, at);
	while (self->path.count) {
		const struct scope *scope = &scopes[self->path.items[--self->path.count]];
		stack = stacks_push(self->profile, scope->part, stack, scope->function);
	}
	return stack;
}

// The own cost of a host, or of one of its stacks or scopes, in one event.
struct claim {
	uint32_t root;
	bool is_scope;
	struct portion portion;
};

typedef ARRAY_OF(struct claim) claim_list;

static int claim_order(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;
	return ORDER(a->root, b->root) ?: ORDER(a->portion.id, b->portion.id);
}

struct division {
	struct expander *expander;
	size_t event;
};

static void pay(void *context, uint32_t stack, uint32_t scope, uint64_t amount)
{
	const struct division *division = context;
	struct profile *profile = division->expander->profile;
	uint32_t top = push_copies(division->expander, stack, scope);
	stacks_amounts(profile, stack)[division->event] -= amount;
	stacks_amounts(profile, top)[division->event] += amount;
}

// Only the hosts' stacks are there yet, with `roots` for each.
static claim_list list_claims(const struct expander *self, const uint32_t *roots, size_t count,
			      size_t event)
{
	const struct profile *profile = self->profile;
	claim_list claims = { 0 };
	for (uint32_t i = 0; i < count; i++)
		if (roots[i] != NO_SCOPE)
			ARRAY_ADD(claims,
				  { roots[i], false, { i, stacks_amounts(profile, i)[event] } });
	for (uint32_t i = 0; i < self->scopes.count; i++) {
		const struct scope *scope = &self->scopes.items[i];
		ARRAY_ADD(
			claims,
			{ scope->root, true, { i, profile_amounts(profile, scope->own)[event] } });
	}
	ARRAY_KEEP(claim, claims, claim->portion.amount);
	ARRAY_SORT(claims, claim_order);
	return claims;
}

static void divide_own_costs(struct expander *self, const uint32_t *roots, size_t count,
			     size_t event)
{
	uint64_t finest = profile_total(self->profile, event) / FINEST_SHARE;
	claim_list claims = list_claims(self, roots, count, event);
	portion_list stacks = { 0 }, scopes = { 0 };
	for (size_t i = 0; i < claims.count; i++) {
		const struct claim *claim = &claims.items[i];
		portion_list *list = claim->is_scope ? &scopes : &stacks;
		ARRAY_ADD(*list, claim->portion);
		if (i + 1 < claims.count && claim[1].root == claim->root)
			continue;
		self->profile->has_estimated_copies |= stacks.count > 1 && scopes.count > 1;
		apportion(&stacks, &scopes, finest, pay, &(struct division){ self, event });
		stacks.count = scopes.count = 0;
	}
	free(claims.items);
	free(stacks.items);
	free(scopes.items);
}

static void expand_stacks(struct expander *self)
{
	struct profile *profile = self->profile;
	size_t count = profile->stacks.count;
	CLEANUP(free_memory) struct stack *old = stacks_take(profile);
	CLEANUP(free_memory) uint32_t *heirs = allocate(count, sizeof(*heirs));
	for (size_t i = 0; i < count; i++) {
		uint32_t parent = old[i].parent, under = NO_STACK;
		if (parent != NO_STACK)
			under = push_copies(self, heirs[parent],
					    find_scope(self, old[parent].function, old[i].part,
						       old[i].inlining));
		heirs[i] = stacks_push(profile, old[i].part, under, old[i].function);
		stacks_add(profile, heirs[i], &old[i]);
	}
	stacks_move_heap_shares(profile, heirs);

	count = profile->stacks.count;
	CLEANUP(free_memory) uint32_t *roots = allocate(count, sizeof(*roots));
	for (size_t i = 0; i < count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		roots[i] = profile->functions.items[stack->function].inlining
				   ? NO_SCOPE
				   : find_scope(self, stack->function, stack->part, 0);
	}
	for (size_t event = 0; count && event < profile->events.count; event++)
		divide_own_costs(self, roots, count, event);
}

void inlined_expand(struct profile *profile)
{
	if (profile->has_copies || !profile->inlinings.count)
		return;
	profile->has_copies = true;
	struct expander self = { profile };
	move_places(&self);
	call_copies(&self);
	expand_stacks(&self);
	profile_normalize(profile);
	row_index_free(&self.index);
	free(self.scopes.items);
	free(self.path.items);
}

static void move_to_host(const struct profile *profile, struct place *place)
{
	const struct function *function = &profile->functions.items[place->function];
	if (!function->inlining)
		return;
	place->function = function->host;
	location_set_inlining(&place->location, profile, function->inlining);
}

static void collapse_stacks(struct profile *profile)
{
	size_t count = profile->stacks.count;
	CLEANUP(free_memory) struct stack *old = stacks_take(profile);
	CLEANUP(free_memory) uint32_t *heirs = allocate(count, sizeof(*heirs));
	const struct function *functions = profile->functions.items;
	for (size_t i = 0; i < count; i++) {
		uint32_t parent = old[i].parent;
		if (parent == NO_STACK)
			heirs[i] = stacks_push(profile, old[i].part, NO_STACK, old[i].function);
		else if (functions[old[i].function].inlining)
			heirs[i] = heirs[parent];
		else
			heirs[i] = stacks_push_from(profile, old[i].part, heirs[parent],
						    functions[old[parent].function].inlining,
						    old[i].function);
		stacks_add(profile, heirs[i], &old[i]);
	}
	stacks_move_heap_shares(profile, heirs);
}

void inlined_collapse(struct profile *profile)
{
	if (!profile->has_copies)
		return;
	profile->has_copies = profile->has_estimated_copies = false;
	ARRAY_KEEP(call, profile->calls, !profile->functions.items[call->callee].inlining);
	ARRAY_FOR_EACH(cost, profile->costs)
		move_to_host(profile, &cost->place);
	ARRAY_FOR_EACH(call, profile->calls)
		move_to_host(profile, &call->from);
	ARRAY_FOR_EACH(jump, profile->jumps)
		move_to_host(profile, &jump->from);
	collapse_stacks(profile);
	profile_normalize(profile);
}

static void leave_hidden(const struct profile *profile, const bool *is_hidden,
			 struct location *location)
{
	while (location->inlining && is_hidden[location->inlining]) {
		const struct inlining *inlining = profile_inlining_at(profile, location->inlining);
		location->file = inlining->call_file;
		location->line = inlining->call_line;
		location_set_inlining(location, profile, inlining->outer);
	}
}

void inlined_hide(struct profile *profile, const bool *is_hidden)
{
	ARRAY_FOR_EACH(cost, profile->costs)
		leave_hidden(profile, is_hidden, &cost->place.location);
	ARRAY_FOR_EACH(call, profile->calls)
		leave_hidden(profile, is_hidden, &call->from.location);
	ARRAY_FOR_EACH(jump, profile->jumps)
		leave_hidden(profile, is_hidden, &jump->from.location);
	size_t count = profile->stacks.count;
	for (size_t i = 0; i < count; i++) {
		struct location site = { .inlining = profile->stacks.items[i].inlining };
		leave_hidden(profile, is_hidden, &site);
		profile->stacks.items[i].inlining = site.inlining;
	}
	// Stacks that have become alike are joined.
	CLEANUP(free_memory) enum stack_fate *all_kept = allocate(count, sizeof(*all_kept));
	stacks_prune(profile, all_kept, 0);
	profile_normalize(profile);
}
