#include "trace/value_stack.h"

#include "timeline/values.h"
#include "trace/value_records.h"

// A handler that jumps away may leave records behind.
#define MOST_RECORDS 65536

void value_stack_free(struct value_stack *stack)
{
	free(stack->records.items);
	bytes_free(&stack->list);
}

void value_stack_push(struct value_stack *stack, const struct raw_event *record)
{
	stack->records.count %= MOST_RECORDS;
	ARRAY_ADD(stack->records, *record);
}

static const struct raw_event *top_in_group(const struct value_stack *stack,
					    const struct sites *sites,
					    const struct value_group *group)
{
	size_t count = stack->records.count;
	const struct raw_event *top = count ? &stack->records.items[count - 1] : NULL;
	return top && sites_values(sites, value_record_site(top)).group == group ? top : NULL;
}

// Pops the group's records, which stay in the array. Returns false if some of them were dropped.
static bool pop_group(struct value_stack *stack, const struct sites *sites,
		      const struct value_group *group)
{
	for (size_t i = group->readers.count; i-- > 0;) {
		const struct raw_event *last = top_in_group(stack, sites, group), *piece;
		if (!last || value_record_is_piece(last))
			return false;
		stack->records.count--;
		uint64_t length =
			group->readers.items[i].type == TYPE_TEXT ? value_record_number(last) : 0;
		for (uint64_t at = 0; at < length; at += VALUE_PIECE_SIZE, stack->records.count--)
			if (at == VALUE_TEXT_SIZE || !(piece = top_in_group(stack, sites, group)) ||
			    !value_record_is_piece(piece))
				return false;
	}
	return true;
}

static void take_group(struct value_stack *stack, const struct sites *sites, uint32_t process,
		       const struct value_group *group, struct bytes *list)
{
	if (pop_group(stack, sites, group))
		value_records_encode(group, stack->records.items + stack->records.count,
				     &sites->modules, process, list);
	else
		bytes_add(list, group->unreadable, values_size(group->unreadable));
}

const uint8_t *value_stack_take_arguments(struct value_stack *stack, const struct sites *sites,
					  uint32_t process, uint32_t site)
{
	const struct value_group *group = sites_values(sites, site).group;
	if (!group)
		return NULL;
	stack->list.count = 0;
	take_group(stack, sites, process, group, &stack->list);
	return stack->list.items;
}

void value_stack_take_results(struct value_stack *stack, struct lane *lane, uint32_t process,
			      uint64_t stack_address, bool is_translated)
{
	const struct sites *sites = &lane->context->sites;
	while (stack->records.count) {
		const struct raw_event *top = &stack->records.items[stack->records.count - 1];
		const struct value_group *group = sites_values(sites, value_record_site(top)).group;
		struct bytes *list = group ? lane_add_results(lane, group, stack_address) : NULL;
		if (list)
			take_group(stack, sites, process, group, list);
		else if (is_translated) // The lane has ended that call, in a cycle of tail calls.
			stack->records.count--;
		else
			return;
	}
}
