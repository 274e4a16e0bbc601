#include "engine/selector.h"

#include "engine/cache/cache.h"
#include "engine/cache/code_watch.h"
#include "engine/cache/link.h"
#include "engine/collection.h"
#include "engine/collector.h"
#include "engine/scopes.h"
#include "engine/stack/frames.h"
#include "engine/x86/call_registers.h"
#include "runtime/map.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <string.h>

static struct map admitted; // (value, function and parameter), for those within the limit.
static struct map distinct; // (function, parameter) to how many those are.
static struct map values;   // (value, earlier row and kind) to a row.

static void read_text(struct argument_value *value)
{
	long length = guest_read_string(value->text, value->number, sizeof(value->text));
	if (length == -EFAULT) {
		*value = (struct argument_value){ .kind = VALUE_UNREADABLE };
		return;
	}
	// From here on, a hash stands for the text.
	uint64_t hash = 0;
	for (size_t i = 0; i < sizeof(value->text) && value->text[i]; i++)
		hash = (hash ^ hash >> 29 ^ (uint8_t)value->text[i]) * 0x9e3779b97f4a7c15ul;
	value->number = (int64_t)hash;
}

static struct argument_value read_argument(const struct thread *thread,
					   const struct parameter *parameter)
{
	struct argument_value value = { 0 };
	if (parameter->index < ARGUMENT_REGISTERS)
		value.number = (int64_t)cpu_call_argument(&thread->cpu, parameter->index);
	else if (guest_read(&value.number, cpu_stack_argument(&thread->cpu, parameter->index), 8))
		return (struct argument_value){ .kind = VALUE_UNREADABLE };

	if (parameter->type == PARAMETER_INT)
		value.number = (int32_t)value.number;
	if (parameter->type == PARAMETER_STRING)
		read_text(&value);
	if (!parameter->border_count)
		return value;
	int64_t reached = 0;
	while (reached < parameter->border_count && value.number >= parameter->borders[reached])
		reached++;
	return (struct argument_value){ .number = reached, .kind = VALUE_BUCKET };
}

static bool is_within_limit(uint32_t function, unsigned parameter, int64_t number)
{
	if (map_get(&admitted, number, function * MOST_PARAMETERS + parameter))
		return true;
	uint32_t count = map_get(&distinct, function, parameter);
	if (count >= session->settings.most_values)
		return false;
	map_put(&distinct, function, parameter, count + 1);
	map_put(&admitted, number, function * MOST_PARAMETERS + parameter, 1);
	return true;
}

static uint32_t intern_value(const struct argument_value *value, const struct parameter *parameter)
{
	uint32_t subkey =
		value->earlier << 3 | value->kind << 1 | (parameter->type == PARAMETER_STRING);
	uint32_t row = map_get(&values, value->number, subkey);
	if (!row) {
		row = table_next_row(&session->count.values, MAX_VALUES,
				     "combinations of argument values");
		session->values[row] = *value;
		table_publish_row(&session->count.values, row);
		map_put(&values, value->number, subkey, row);
	}
	return row;
}

static uint32_t read_arguments(const struct thread *thread, uint32_t function,
			       const struct rule *rule)
{
	uint32_t row = 0;
	for (unsigned i = 0; i < rule->parameter_count; i++) {
		struct argument_value value = read_argument(thread, &rule->parameters[i]);
		if (value.kind == VALUE_EXACT && !is_within_limit(function, i, value.number))
			value = (struct argument_value){ .kind = VALUE_OTHER };
		value.earlier = row;
		value.parameter = i;
		row = intern_value(&value, &rule->parameters[i]);
	}
	return row;
}

// One more than that of the function's newest activation.
static unsigned level_of_call(const struct thread *thread, uint32_t function,
			      const struct rule *rule)
{
	const struct frame *frame = frames_top(thread);
	if (!settings_count_levels(&session->settings, rule))
		return 0;
	if (!context_is_nested(frames_context_for(thread, function)))
		return 1;
	bool is_direct =
		session->scopes[scope_that_pays(frame_context(frame))].function == function;
	while (frame_row(frame)->caller &&
	       session->scopes[frame_row(frame)->callee].function != function)
		frame--;
	unsigned level = MAX(session->scopes[frame_row(frame)->callee].level, 1);
	return is_direct && session->settings.skip_direct_recursion ? level
								    : MIN(level + 1, rule->levels);
}

void selector_serve(struct thread *thread, uint32_t exit)
{
	const struct fragment *fragment = &session->fragments[exits[exit].fragment];
	struct code_address target = code_address_of(fragment->address);
	const struct rule *rule = &session->rules[target.rule];
	uint32_t function = scope_for_root(&target),
		 arguments = read_arguments(thread, function, rule);
	struct arc arc = {
		.caller = fragment->context,
		.callee = scope_for_variant(fragment->context, function, arguments,
					    level_of_call(thread, function, rule)),
	};
	// Values past the limit are countless, and would each need a thunk.
	if (exits[exit].lookup && session->values[arguments].kind != VALUE_OTHER) {
		link_selection(thread, exit, frames_loose_arc(arc));
		return;
	}
	thread_leave(thread);
	if (rule->triggers && !context_is_nested(frames_context_for(thread, function)))
		collection_enter_function(thread, frames_loose_arc(arc));
	else
		frames_open(thread, frames_loose_arc(arc));
}
