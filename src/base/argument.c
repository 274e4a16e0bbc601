#include "base/argument.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define LAST_POSITION 255
#define DIGITS "0123456789"
#define SPLIT_FORM                                                                               \
	"write PATTERN:ARG, PATTERN:ARG:B1,B2,... or PATTERN:ARG:log2, where ARG is like size, " \
	"request->id, this, 1, 2l, 1p or 3s"

const char *argument_end_of_pattern(const char *text)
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

size_t argument_name_length(const char *text)
{
	size_t length = 0;
	for (unsigned char letter; (letter = text[length]); length++)
		if (!isalnum(letter) && letter < 0x80 && !strchr("_$#", letter))
			break;
	return length;
}

// The length of a ->member, a .member or an [index].
static size_t step_length(const char *text)
{
	const char *member = text_after(text, "->") ?: text_after(text, ".");
	if (member && argument_name_length(member))
		return member - text + argument_name_length(member);
	size_t digits = *text == '[' ? strspn(text + 1, DIGITS) : 0;
	return digits && text[1 + digits] == ']' ? digits + 2 : 0;
}

unsigned argument_position(const char *argument)
{
	uint64_t number;
	return text_read_decimal(&argument, &number) && number <= LAST_POSITION ? number : 0;
}

char argument_letter(const char *argument)
{
	const char *letter = argument + strspn(argument, DIGITS);
	return *(strchr("lps", *letter) ?: "");
}

size_t argument_length(const char *text)
{
	if (argument_position(text))
		return strspn(text, DIGITS) + (argument_letter(text) != 0);
	const char *end = text_after(text, ARGUMENT_AS_TEXT) ?: text;
	if (isdigit((unsigned char)*end) || !argument_name_length(end))
		return 0;
	for (end += argument_name_length(end); step_length(end);)
		end += step_length(end);
	return end - text;
}

bool argument_is_result(const char *argument)
{
	const char *rest =
		text_after(text_after(argument, ARGUMENT_AS_TEXT) ?: argument, RESULT_NAME);
	return rest && !argument_name_length(rest);
}

bool split_add_border(struct split *split, int64_t border)
{
	size_t at = 0;
	while (at < split->border_count && split->borders[at] < border)
		at++;
	if (at < split->border_count && split->borders[at] == border)
		return true;
	if (split->border_count == MOST_SPLIT_BORDERS)
		return false;
	memmove(&split->borders[at + 1], &split->borders[at],
		(split->border_count++ - at) * sizeof(border));
	split->borders[at] = border;
	return true;
}

// Returns what is wrong, or NULL. `text` is at the colon before the first.
static const char *parse_borders(const char *text, struct split *split)
{
	bool is_positional = argument_position(split->argument);
	if (is_positional && argument_letter(split->argument) == 's')
		return "a string has no borders";
	split->is_log2 = strcmp(text, ":log2") == 0;
	for (unsigned i = 0; split->is_log2 && i < MOST_SPLIT_BORDERS; i++)
		split_add_border(split, (int64_t)(1ul << i >> 1));
	while (!split->is_log2 && *text++) {
		char *end;
		errno = 0;
		int64_t border = strtoll(text, &end, text_after(text, "0x") ? 16 : 10);
		if (end == text || isspace((unsigned char)*text) || errno || (*end && *end != ','))
			return SPLIT_FORM;
		if (is_positional && !argument_letter(split->argument) && border != (int32_t)border)
			return "a border does not fit in 32 bits; write the argument as 1l, say, "
			       "to read 64";
		if (!split_add_border(split, border))
			return "there are too many borders";
		text = end;
	}
	return NULL;
}

struct error *split_parse(const char *name, const char *value, struct split *out)
{
	*out = (struct split){ 0 };
	const char *colon = argument_end_of_pattern(value), *problem = SPLIT_FORM;
	size_t length = colon && colon > value ? argument_length(colon + 1) : 0;
	const char *rest = length ? colon + 1 + length : NULL;
	if (rest && (!*rest || *rest == ':')) {
		out->pattern = copy_bytes(value, colon - value);
		out->argument = copy_bytes(colon + 1, length);
		problem = *rest ? parse_borders(rest, out) : NULL;
	}
	return problem ? error_new("--%s=%s: %s", name, value, problem) : NULL;
}

void split_free(struct split *split)
{
	free(split->pattern);
	free(split->argument);
}

char *split_label(const char *argument)
{
	unsigned position = argument_position(argument);
	return position ? format_text("p%u", position)
			: format_text("%s", text_after(argument, ARGUMENT_AS_TEXT) ?: argument);
}

static void put_border(FILE *out, enum value_type type, uint64_t border)
{
	fprintf(out, type == TYPE_POINTER ? "0x%" PRIx64 : "%" PRId64, border);
}

void split_put_bucket(FILE *out, const struct split *split, enum value_type type, unsigned bucket)
{
	CLEANUP(free_memory) char *label = split_label(split->argument);
	bool is_real = type == TYPE_FLOAT || type == TYPE_DOUBLE,
	     is_last = bucket >= split->border_count;
	uint64_t least = bucket ? split->borders[MIN(bucket, split->border_count) - 1] : 0;
	if (split->is_log2 && !is_real && bucket && least <= 1) {
		fprintf(out, "%s=%" PRIu64, label, least);
	} else if (is_last) {
		fprintf(out, "%s%s", label, is_real ? ">=" : ">");
		put_border(out, type, least - !is_real);
	} else {
		if (bucket) {
			put_border(out, type, least - !is_real);
			fputs(is_real ? "<=" : "<", out);
		}
		fprintf(out, "%s<", label);
		put_border(out, type, split->borders[bucket]);
	}
}
