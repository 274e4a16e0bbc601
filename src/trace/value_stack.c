#include "trace/value_stack.h"

#include "timeline/values.h"

#include <string.h>

// A handler that jumps away may leave records behind.
#define MOST_RECORDS 65536

#define PIECE_SIZE sizeof(uint64_t)

struct decoding {
	struct value_stack *stack;
	struct sites *sites;
	uint32_t process;
	const struct value_group *group;
};

void value_stack_free(struct value_stack *stack)
{
	free(stack->records.items);
	bytes_free(&stack->values);
	bytes_free(&stack->list);
}

void value_stack_push(struct value_stack *stack, const struct raw_event *record)
{
	stack->records.count %= MOST_RECORDS;
	ARRAY_ADD(stack->records, *record);
}

static uint64_t number_of(const struct raw_event *record)
{
	uint64_t number;
	memcpy(&number, record, sizeof(number));
	return number;
}

static const struct value_group *group_of(struct sites *sites, const struct raw_event *record)
{
	uint32_t site = record->time_low % MOST_SITES;
	const struct site_meaning *meaning = sites_meaning(sites, site);
	const struct value_plan *plan = sites_value_plan(sites, site);
	if (!meaning || !plan)
		return NULL;
	return meaning->action == ACTION_EXIT ? &plan->results : &plan->arguments;
}

static const struct raw_event *top_in_group(const struct decoding *decoding)
{
	size_t count = decoding->stack->records.count;
	const struct raw_event *top = count ? &decoding->stack->records.items[count - 1] : NULL;
	return top && group_of(decoding->sites, top) == decoding->group ? top : NULL;
}

// Pops the group's records, which stay in the array. Returns false if some of them were dropped.
static bool pop_group(const struct decoding *decoding)
{
	for (size_t i = decoding->group->readers.count; i-- > 0;) {
		const struct raw_event *last = top_in_group(decoding), *piece;
		if (!last || last->time_low & VALUE_IS_PIECE)
			return false;
		decoding->stack->records.count--;
		uint64_t length =
			decoding->group->readers.items[i].type == TYPE_TEXT ? number_of(last) : 0;
		for (uint64_t at = 0; at < length;
		     at += PIECE_SIZE, decoding->stack->records.count--)
			if (at == VALUE_TEXT_SIZE || !(piece = top_in_group(decoding)) ||
			    !(piece->time_low & VALUE_IS_PIECE))
				return false;
	}
	return true;
}

// Returns the record after those of the value.
static const struct raw_event *add_value(const struct decoding *decoding, size_t index,
					 const struct raw_event *record)
{
	const struct argument_reader *reader = &decoding->group->readers.items[index];
	char text[VALUE_TEXT_SIZE];
	for (size_t at = 0; record->time_low & VALUE_IS_PIECE; at += PIECE_SIZE)
		memcpy(text + at, record++, PIECE_SIZE);
	uint64_t number = number_of(record);
	if (reader->recipe.form == FORM_NUMBER)
		number = recipe_narrow(&reader->recipe, number);
	bool is_readable =
		!(record->time_low & VALUE_IS_UNREADABLE) && reader->recipe.form != FORM_ABSENT;
	struct value value = argument_reader_value(reader, is_readable, number, text);
	CLEANUP(free_memory) char *global = NULL;
	if (value.type == TYPE_POINTER)
		global = modules_name_global(&decoding->sites->modules, decoding->process,
					     decoding->group->process, value.number);
	if (global)
		value = (struct value){ TYPE_POINTER, value.number, global, strlen(global) };
	values_add(&decoding->stack->values, decoding->group->names[index], &value);
	return record + 1;
}

static void take_group(const struct decoding *decoding, struct bytes *list)
{
	const struct value_group *group = decoding->group;
	if (!pop_group(decoding)) {
		bytes_add(list, group->unreadable, values_size(group->unreadable));
		return;
	}
	const struct raw_event *record =
		decoding->stack->records.items + decoding->stack->records.count;
	for (size_t i = 0; i < group->readers.count; i++)
		record = add_value(decoding, i, record);
	values_finish(&decoding->stack->values, list);
}

const uint8_t *value_stack_take_arguments(struct value_stack *stack, struct sites *sites,
					  uint32_t process, uint32_t site)
{
	const struct value_plan *plan = sites_value_plan(sites, site);
	if (!plan || !plan->arguments.readers.count)
		return NULL;
	stack->list.count = 0;
	take_group(&(struct decoding){ stack, sites, process, &plan->arguments }, &stack->list);
	return stack->list.items;
}

void value_stack_take_results(struct value_stack *stack, struct lane *lane, uint32_t process,
			      uint64_t stack_address, bool is_translated)
{
	struct sites *sites = &lane->context->sites;
	while (stack->records.count) {
		const struct raw_event *top = &stack->records.items[stack->records.count - 1];
		const struct value_group *group = group_of(sites, top);
		const struct value_plan *plan = sites_value_plan(sites, top->time_low % MOST_SITES);
		struct bytes *list = group && group == &plan->results
					     ? lane_add_results(lane, plan, stack_address)
					     : NULL;
		if (list)
			take_group(&(struct decoding){ stack, sites, process, group }, list);
		else if (is_translated) // The lane has ended that call, in a cycle of tail calls.
			stack->records.count--;
		else
			return;
	}
}
