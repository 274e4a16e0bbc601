#include "cli/function_options.h"

#include "base/text.h"
#include "count/config.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define LAST_ARGUMENT 255
#define PAR_FORM \
	"write PATTERN:ARG or PATTERN:ARG:B1,B2,..., where ARG is like 1, 2l, 1p, 3s or this"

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

// The first single colon outside brackets, or NULL.
static const char *end_of_pattern(const char *text)
{
	for (int depth = 0; *text; text++) {
		depth += (*text == '[') - (*text == ']');
		if (text[0] == ':' && text[1] == ':')
			text++;
		else if (text[0] == ':' && depth <= 0)
			return text;
	}
	return NULL;
}

// Returns where it ends, or NULL.
static const char *parse_argument(const char *text, struct function_choice *choice)
{
	static const char letters[] = {
		[PARAMETER_LONG] = 'l', [PARAMETER_POINTER] = 'p', [PARAMETER_STRING] = 's'
	};
	if (strncmp(text, "this", 4) == 0) {
		choice->is_this = true;
		choice->parameter = (struct parameter){ .number = 1, .type = PARAMETER_POINTER };
		return text + 4;
	}
	char *end;
	unsigned long number = strtoul(text, &end, 10);
	if (!isdigit((unsigned char)*text) || number < 1 || number > LAST_ARGUMENT)
		return NULL;
	const char *letter = *end ? memchr(letters, *end, sizeof(letters)) : NULL;
	choice->parameter =
		(struct parameter){ number, number - 1, letter ? letter - letters : PARAMETER_INT };
	return end + (letter != NULL);
}

// Returns what is wrong, or NULL. `text` is at the colon before the first.
static const char *parse_borders(const char *text, struct parameter *parameter)
{
	if (parameter->type == PARAMETER_STRING)
		return "a string has no borders";
	do {
		char *end;
		errno = 0;
		text++;
		int64_t border = strtoll(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10);
		if (end == text || isspace((unsigned char)*text) || errno || (*end && *end != ','))
			return PAR_FORM;
		if (parameter->type == PARAMETER_INT && border != (int32_t)border)
			return "a border does not fit in 32 bits; write the argument as 1l, say, "
			       "to read 64";
		if (parameter->border_count == MOST_BORDERS)
			return "there are too many borders";
		parameter->borders[parameter->border_count++] = border;
		text = end;
	} while (*text);
	return NULL;
}

struct error *parse_separate_par(const char *name, const char *value, void *config)
{
	struct function_choice choice = { CHOICE_PARAMETER };
	const char *colon = end_of_pattern(value);
	const char *rest = colon && colon > value ? parse_argument(colon + 1, &choice) : NULL;
	const char *problem = !rest || (*rest && *rest != ':') ? PAR_FORM
			      : *rest ? parse_borders(rest, &choice.parameter)
				      : NULL;
	if (problem)
		return error_new("--%s=%s: %s", name, value, problem);
	add_choice(config, name, value, colon - value, choice);
	return NULL;
}
