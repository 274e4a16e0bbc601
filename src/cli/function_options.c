#include "cli/function_options.h"

#include "base/text.h"
#include "count/allocators.h"
#include "count/config.h"

#include <ctype.h>
#include <string.h>

static void add_choice(struct count_config *config, const char *name, const char *value,
		       size_t pattern_length, struct function_choice choice)
{
	choice.option = format_text("--%s=%s", name, value);
	choice.pattern = copy_bytes(value, pattern_length);
	ARRAY_ADD(config->choices, choice);
}

struct error *parse_fn_skip(const char *name, const char *value, void *config)
{
	add_choice(config, name, value, strlen(value), (struct function_choice){ CHOICE_SKIP });
	return NULL;
}

static struct error *add_trigger(const char *name, const char *value, void *config,
				 enum rule_trigger trigger)
{
	add_choice(config, name, value, strlen(value),
		   (struct function_choice){ CHOICE_TRIGGER, .number = trigger });
	return NULL;
}

struct error *parse_toggle_collect(const char *name, const char *value, void *config)
{
	// A later --collect-atstart=yes makes the function the part that is left out.
	((struct count_config *)config)->settings.collect_at_start = false;
	return add_trigger(name, value, config, TRIGGER_TOGGLE);
}

struct error *parse_dump_before(const char *name, const char *value, void *config)
{
	return add_trigger(name, value, config, TRIGGER_DUMP_BEFORE);
}

struct error *parse_dump_after(const char *name, const char *value, void *config)
{
	return add_trigger(name, value, config, TRIGGER_DUMP_AFTER);
}

struct error *parse_zero_before(const char *name, const char *value, void *config)
{
	return add_trigger(name, value, config, TRIGGER_ZERO_BEFORE);
}

// --separate-callers3=PATTERN and --separate-recs3=PATTERN.
struct error *parse_separate_for_function(const char *name, const char *value, void *config)
{
	bool is_levels = text_matches("separate-recs*", name);
	const char *digits = name + strlen(is_levels ? "separate-recs" : "separate-callers");
	char *end;
	unsigned long number = strtoul(digits, &end, 10);
	if (!isdigit((unsigned char)*digits) || *end || number < is_levels || number > MOST_LEVELS)
		return error_new("--%s: write --%.*sN=PATTERN, with N from %d to %d", name,
				 (int)(digits - name), name, is_levels, MOST_LEVELS);
	add_choice(config, name, value, strlen(value),
		   (struct function_choice){ is_levels ? CHOICE_LEVELS : CHOICE_CALLERS,
					     .number = number });
	return NULL;
}

struct error *parse_separate_par(const char *name, const char *value, void *config)
{
	struct function_choice choice = { CHOICE_PARAMETER };
	struct error *error = split_parse(name, value, &choice.split);
	if (!error && argument_is_result(choice.split.argument))
		error = error_new("--%s=%s: count splits a call at its entry, before it has a "
				  "result; trace --args records results",
				  name, value);
	if (error)
		split_free(&choice.split);
	else
		add_choice(config, name, value, strlen(choice.split.pattern), choice);
	return error;
}

struct error *parse_heap_allocator(const char *name, const char *value, void *config)
{
	struct function_choice choice = { CHOICE_ALLOCATOR };
	const char *colon = argument_end_of_pattern(value);
	if (!colon || colon == value)
		return error_new("--%s=%s: write the function and what its parameters are, as in "
				 "pool_get:_,size or pool_put:_,block",
				 name, value);
	struct error *error = allocator_parse(name, colon + 1, &choice.allocator);
	if (error)
		return error;
	((struct count_config *)config)->settings.counts_heap = true;
	add_choice(config, name, value, colon - value, choice);
	return NULL;
}
