#include "profile/changed_callers.h"

#include "profile/stacks.h"

#define NOTABLE_SHARE 10
#define MOST_LEVELS 12
#define MOST_CALLERS 24

// Goes from one of the function's stacks towards its root.
struct climber {
	uint32_t match; // Of the function that it has reached.
	uint32_t at;
	enum side side;
	uint64_t value, calls;
};

struct group {
	struct changed_caller caller;
	struct climber *climbers;
	size_t count;
};

typedef ARRAY_OF(struct group) group_list;

struct finder {
	const struct comparison *comparison;
	changed_caller_list found;
};

bool changed_callers_are_known(const struct comparison *comparison)
{
	return comparison->graphs[NEW]->grouping == BY_FUNCTION &&
	       comparison->graphs[OLD]->profile->stacks.count &&
	       comparison->graphs[NEW]->profile->stacks.count;
}

static uint32_t match_at(const struct comparison *comparison, enum side side, uint32_t stack)
{
	const struct graph *graph = comparison->graphs[side];
	uint32_t row = graph->folding.row_of[graph->profile->stacks.items[stack].function];
	return comparison->matching.match_of[side][row];
}

static int by_match(const void *left, const void *right)
{
	return ORDER(((const struct climber *)left)->match, ((const struct climber *)right)->match);
}

static int largest_change_first(const void *left, const void *right)
{
	const struct changed_caller *a = left, *b = right;
	return ORDER(size_of_change(b->values), size_of_change(a->values))
		       ?: ORDER(a->match, b->match);
}

// Takes the climbers to the next function that is another, and groups them by that.
static group_list climb(const struct comparison *comparison, const struct group *from)
{
	size_t count = 0;
	for (size_t i = 0; i < from->count; i++) {
		struct climber climber = from->climbers[i];
		const struct stack *stacks =
			comparison->graphs[climber.side]->profile->stacks.items;
		uint32_t left = climber.match;
		while (climber.match == left &&
		       (climber.at = stacks[climber.at].parent) != NO_STACK)
			climber.match = match_at(comparison, climber.side, climber.at);
		if (climber.at != NO_STACK)
			from->climbers[count++] = climber;
	}
	group_list groups = { 0 };
	if (count)
		qsort(from->climbers, count, sizeof(*from->climbers), by_match);
	for (struct climber *climber = from->climbers; count--; climber++) {
		if (!groups.count || climber->match != climber[-1].match)
			ARRAY_ADD(groups, { { &comparison->matching.matches.items[climber->match] },
					    climber });
		struct group *group = &groups.items[groups.count - 1];
		group->count++;
		amounts_add(&group->caller.values[climber->side], &climber->value, 1);
		amounts_add(&group->caller.calls[climber->side], &climber->calls, 1);
	}
	ARRAY_SORT(groups, largest_change_first);
	return groups;
}

// Returns whether any caller that it lists has less than the whole of the group.
static bool list_callers(struct finder *self, const struct group *from, uint32_t depth,
			 uint64_t least)
{
	group_list groups = climb(self->comparison, from);
	uint64_t moved = 0;
	ARRAY_FOR_EACH(group, groups)
		moved = saturated_sum(moved, size_of_change(group->caller.values));
	least = MAX(least, moved / NOTABLE_SHARE);
	// Where many callers share a change, the largest few stand for them.
	if (!depth && groups.count)
		least = MIN(least,
			    size_of_change(groups.items[MIN(groups.count, 3) - 1].caller.values));
	bool tells_more = false;
	ARRAY_FOR_EACH(group, groups) {
		size_t listed = self->found.count;
		if (size_of_change(group->caller.values) < MAX(least, 1) ||
		    (depth && listed >= MOST_CALLERS))
			break;
		group->caller.depth = depth;
		ARRAY_ADD(self->found, group->caller);
		bool narrows = group->caller.values[OLD] != from->caller.values[OLD] ||
			       group->caller.values[NEW] != from->caller.values[NEW];
		narrows |= depth + 1 < MOST_LEVELS &&
			   list_callers(self, group, depth + 1, MAX(least, moved / NOTABLE_SHARE));
		if (!narrows && depth)
			self->found.count = listed;
		tells_more |= narrows;
	}
	free(groups.items);
	return tells_more;
}

typedef ARRAY_OF(struct climber) climber_list;

static void add_climbers(const struct comparison *comparison, enum side side, uint32_t match,
			 climber_list *climbers)
{
	const struct profile *profile = comparison->graphs[side]->profile;
	size_t count = profile->stacks.count, event = comparison->events[side];
	CLEANUP(free_memory) uint32_t *is_it = allocate(count, sizeof(*is_it));
	for (uint32_t i = 0; i < count; i++)
		is_it[i] = match_at(comparison, side, i) == match;
	bool is_inclusive = comparison->ranking == RANK_INCLUSIVE;
	CLEANUP(free_memory) uint64_t *sums = is_inclusive ? stacks_inclusive(profile) : NULL;
	CLEANUP(free_memory)
	bool *is_nested = is_inclusive ? stacks_find_repeats(profile, is_it, 2) : NULL;
	for (uint32_t i = 0; i < count; i++) {
		if (!is_it[i])
			continue;
		uint64_t calls = profile->stacks.items[i].calls;
		uint64_t value = comparison->ranking == RANK_CALLS
					 ? calls
					 : stacks_amounts(profile, i)[event];
		if (is_inclusive)
			value = is_nested[i] ? 0 : sums[i * profile->events.count + event];
		ARRAY_ADD(*climbers, { match, i, side, value, calls });
	}
}

changed_caller_list changed_callers_find(const struct comparison *comparison,
					 const struct match *function)
{
	climber_list climbers = { 0 };
	for (enum side side = OLD; side < SIDES; side++)
		add_climbers(comparison, side, function - comparison->matching.matches.items,
			     &climbers);
	struct finder self = { comparison };
	list_callers(&self, &(struct group){ { function }, climbers.items, climbers.count }, 0, 0);
	free(climbers.items);
	return self.found;
}
