#include "events/stacks.h"

#include <string.h>

// A guessed stack takes in a position this far from what it has seen.
#define MOST_GROWTH_DOWN (12ul << 10)
#define MOST_GROWTH_UP (2ul << 10)

// The index of the first stack that ends above the position.
static size_t first_above(const struct fiber_stacks *stacks, uint64_t position)
{
	size_t index = array_count_up_to(stacks->all.items, stacks->all.count,
					 sizeof(struct fiber_stack), position);
	return index - (index > 0 && position < stacks->all.items[index - 1].range.high);
}

void stacks_remove(struct fiber_stacks *stacks, struct address_range range)
{
	size_t first = first_above(stacks, range.low), end = first;
	for (; end < stacks->all.count && stacks->all.items[end].range.low < range.high; end++)
		if (stacks->all.items[end].lane)
			stacks->end_lane(stacks->all.items[end].lane);
	if (end > first)
		memmove(stacks->all.items + first, stacks->all.items + end,
			(stacks->all.count - end) * sizeof(struct fiber_stack));
	stacks->all.count -= end - first;
}

static struct fiber_stack *insert(struct fiber_stacks *stacks, struct fiber_stack stack)
{
	size_t index = first_above(stacks, stack.range.low);
	ARRAY_ADD(stacks->all, stack);
	struct fiber_stack *place = &stacks->all.items[index];
	memmove(place + 1, place, (stacks->all.count - 1 - index) * sizeof(*place));
	*place = stack;
	return place;
}

void stacks_declare(struct fiber_stacks *stacks, struct address_range range)
{
	size_t index = first_above(stacks, range.low);
	struct fiber_stack *old = index < stacks->all.count ? &stacks->all.items[index] : NULL;
	// Fibers that take turns on one stack share a track, so that there are not ever more of
	// them.
	if (old && old->range.low == range.low && old->range.high == range.high) {
		if (old->lane)
			lane_abandon_calls(old->lane);
	} else if (range.low < range.high) {
		stacks_remove(stacks, range);
		insert(stacks, (struct fiber_stack){ range });
	}
}

static struct fiber_stack *guess(struct fiber_stacks *stacks, struct fiber_stack *below,
				 struct fiber_stack *above, uint64_t position)
{
	uint64_t down = above && above->is_guessed ? above->range.low - position : UINT64_MAX;
	uint64_t up = below && below->is_guessed ? position - below->range.high : UINT64_MAX;
	if (below && up <= MIN(down, MOST_GROWTH_UP)) {
		below->range.high = position + 1;
		return below;
	}
	if (above && down <= MOST_GROWTH_DOWN) {
		above->range.low = position;
		return above;
	}
	return insert(stacks, (struct fiber_stack){ { position, position + 1 }, true });
}

struct fiber_stack *stacks_find(struct fiber_stacks *stacks, struct address_range own,
				uint64_t position, struct address_range *around)
{
	size_t index = first_above(stacks, position);
	struct fiber_stack *stack = index < stacks->all.count ? &stacks->all.items[index] : NULL;
	if (!stack || position < stack->range.low) {
		if (position >= own.low && position < own.high) {
			// A fiber's stack may be a local array, which goes with its function.
			*around = (struct address_range){ own.low,
							  stack ? MIN(own.high, stack->range.low)
								: own.high };
			if (index > 0)
				around->low = MAX(own.low, stacks->all.items[index - 1].range.high);
			return NULL;
		}
		stack = guess(stacks, index > 0 ? &stacks->all.items[index - 1] : NULL, stack,
			      position);
	}
	*around = stack->range;
	return stack;
}
