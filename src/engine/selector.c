#include "engine/selector.h"

#include "engine/cache/cache.h"
#include "engine/cache/link.h"
#include "engine/collection.h"
#include "engine/collector.h"
#include "engine/guest_memory.h"
#include "engine/scopes.h"
#include "engine/stack/frames.h"
#include "engine/x86/call_registers.h"
#include "runtime/map.h"
#include "runtime/memory.h"

#include <string.h>

static struct map admitted; // (value, function and parameter), for those within the limit.
static struct map distinct; // (function, parameter) to how many those are.
static struct map values;   // (value, earlier row and kind) to a row.

bool selector_load(const struct call_registers *registers, void *to, uint64_t from, size_t size)
{
	(void)registers;
	return guest_read(to, from, size) == 0;
}

// From here on, a hash stands for the text.
static struct argument_value value_of_text(const struct raw_value *raw)
{
	struct argument_value value = { .length = raw->number };
	uint64_t hash = raw->number;
	for (size_t i = 0; i < value.length; i++)
		hash = (hash ^ hash >> 29 ^ (uint8_t)raw->text[i]) * 0x9e3779b97f4a7c15ul;
	value.number = (int64_t)hash;
	memcpy(value.text, raw->text, value.length);
	return value;
}

// Rounds a float or a double down, with integer instructions alone. Returns false for a NaN.
static bool round_down(uint64_t bits, unsigned width, int64_t *out)
{
	int fraction_bits = width == 32 ? 23 : 52, bias = width == 32 ? 127 : 1023;
	bool is_negative = bits >> (width - 1);
	uint64_t fraction = bits & ((1ul << fraction_bits) - 1),
		 digits = fraction | 1ul << fraction_bits;
	int exponent = (int)(bits >> fraction_bits & (2 * bias + 1)) - bias;
	if (exponent >= 63) {
		*out = is_negative ? INT64_MIN : INT64_MAX;
		return exponent <= bias || !fraction;
	}
	int64_t whole =
		(int64_t)(exponent > fraction_bits ? digits << (exponent - fraction_bits) : digits);
	if (exponent == -bias && !fraction)
		whole = 0;
	*out = (is_negative ? -whole : whole) >> MIN(MAX(fraction_bits - exponent, 0), 63);
	return true;
}

static struct argument_value bucket_of(const struct parameter *parameter, int64_t number)
{
	const struct value_recipe *recipe = &parameter->recipe;
	if (recipe->is_real && !round_down(number, recipe->bits, &number))
		return (struct argument_value){ .kind = VALUE_UNREADABLE };
	if (!recipe->is_real && !recipe->is_signed && number < 0)
		number = INT64_MAX;
	int64_t reached = 0;
	while (reached < parameter->border_count && number >= parameter->borders[reached])
		reached++;
	return (struct argument_value){ .number = reached, .kind = VALUE_BUCKET };
}

static struct argument_value read_argument(const struct call_registers *registers,
					   const struct parameter *parameter)
{
	struct raw_value raw;
	value_read(&parameter->recipe, registers, selector_load, &raw);
	if (!raw.is_readable)
		return (struct argument_value){ .kind = VALUE_UNREADABLE };
	if (recipe_is_text(&parameter->recipe))
		return value_of_text(&raw);
	int64_t number = (int64_t)recipe_narrow(&parameter->recipe, raw.number);
	return parameter->border_count ? bucket_of(parameter, number)
				       : (struct argument_value){ number };
}

// Returns false for a new value past the limit.
static bool admit_value(uint32_t function, unsigned parameter, int64_t number)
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
		value->earlier << 3 | value->kind << 1 | recipe_is_text(&parameter->recipe);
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
	struct call_registers registers = cpu_call_registers(&thread->cpu);
	uint32_t row = 0;
	for (unsigned i = 0; i < rule->parameter_count; i++) {
		struct argument_value value = read_argument(&registers, &rule->parameters[i]);
		if (value.kind == VALUE_EXACT && !admit_value(function, i, value.number))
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
