#include "trace/stacks.h"

#include <string.h>

// A guessed stack takes in a stack address this far from what it has seen.
#define MOST_GROWTH_DOWN (12ul << 10)
#define MOST_GROWTH_UP (2ul << 10)

// The index of the first stack that ends above the stack address.
static size_t first_above(const struct fiber_stacks *stacks, uint64_t stack_address)
{
	size_t index = array_count_up_to(stacks->all.items, stacks->all.count,
					 sizeof(struct fiber_stack), stack_address);
	return index - (index > 0 && stack_address < stacks->all.items[index - 1].range.high);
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
	struct fiber_stack *added = &stacks->all.items[index];
	memmove(added + 1, added, (stacks->all.count - 1 - index) * sizeof(*added));
	*added = stack;
	return added;
}

void stacks_declare(struct fiber_stacks *stacks, struct address_range range)
{
	size_t index = first_above(stacks, range.low);
	// Fibers that take turns on one stack share a track, so that tracks do not pile up.
	if (index < stacks->all.count &&
	    memcmp(&stacks->all.items[index].range, &range, sizeof(range)) == 0) {
		if (stacks->all.items[index].lane)
			lane_abandon_calls(stacks->all.items[index].lane);
	} else if (range.low < range.high) {
		stacks_remove(stacks, range);
		insert(stacks, (struct fiber_stack){ range });
	}
}

void stacks_declare_local(struct fiber_stacks *stacks, uint64_t floor, uint64_t high)
{
	size_t index = first_above(stacks, high - 1);
	if (index < stacks->all.count && stacks->all.items[index].range.low < high) {
		struct fiber_stack *above = &stacks->all.items[index];
		if (!above->is_guessed || above->range.high - high < MOST_GROWTH_UP)
			return;
		// The array above was taken to reach down over this one.
		above->range.low = high;
	}
	uint64_t low = MAX(floor, index ? stacks->all.items[index - 1].range.high : 0);
	insert(stacks, (struct fiber_stack){ { low, high }, true });
}

// The stack address lies below the stack at that index, and above the one before it.
static struct fiber_stack *guess(struct fiber_stacks *stacks, size_t index, uint64_t stack_address)
{
	struct fiber_stack *all = stacks->all.items;
	uint64_t down = index < stacks->all.count && all[index].is_guessed
				? all[index].range.low - stack_address
				: UINT64_MAX;
	uint64_t up = index > 0 && all[index - 1].is_guessed
			      ? stack_address - all[index - 1].range.high
			      : UINT64_MAX;
	if (up <= MIN(down, MOST_GROWTH_UP)) {
		all[index - 1].range.high = stack_address + 1;
		return &all[index - 1];
	}
	if (down <= MOST_GROWTH_DOWN) {
		all[index].range.low = stack_address;
		return &all[index];
	}
	return insert(stacks, (struct fiber_stack){ { stack_address, stack_address + 1 }, true });
}

struct fiber_stack *stacks_find(struct fiber_stacks *stacks, struct address_range own,
				uint64_t stack_address, struct address_range *around)
{
	size_t index = first_above(stacks, stack_address);
	uint64_t next_low =
		index < stacks->all.count ? stacks->all.items[index].range.low : UINT64_MAX;
	if (stack_address < next_low && stack_address >= own.low && stack_address < own.high) {
		// A fiber's stack may be a local array, which ends with its function.
		*around = (struct address_range){ own.low, MIN(own.high, next_low) };
		stacks_remove(stacks, (struct address_range){ own.low, stack_address });
		return NULL;
	}
	struct fiber_stack *stack = stack_address < next_low ? guess(stacks, index, stack_address)
							     : &stacks->all.items[index];
	*around = stack->range;
	return stack;
}
