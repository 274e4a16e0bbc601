#include "formats/reader.h"

#include "base/text.h"
#include "profile/stacks.h"

#include <string.h>

#define DIGITS "0123456789"

struct folded_reader {
	struct reading *reading;
	size_t event;
	uint32_t part;
	bool has_plain_line;	   // Whether any stack does not itself end in a number.
	ARRAY_OF(uint32_t) stacks; // Of the line before, which mostly begins alike.
};

// Where the line's last word begins, if that is a number that follows a blank; or NULL.
static const char *find_count(const char *line, const char *end)
{
	while (end > line && strchr(" \t\r", end[-1]))
		end--;
	const char *start = end;
	while (start > line && strchr(DIGITS ".", start[-1]))
		start--;
	return start < end && *start != '.' && start > line && strchr(" \t", start[-1]) ? start
											: NULL;
}

bool folded_is_start(const char *text)
{
	const char *end = strchrnul(text, '\n');
	// The first line may go on beyond the text.
	return find_count(text, end) || (!*end && strchr(text, ';'));
}

static struct error *read_count(struct reading *reading, const char *text, uint64_t *count)
{
	const char *end = text;
	bool is_number = text_read_decimal(&end, count);
	const char *fraction = is_number && *end == '.' ? end + 1 : end;
	if (!is_number || fraction[strspn(fraction, DIGITS)])
		return input_fault(reading->input,
				   "expected a count of at most 64 bits, not '%.40s'", text);
	if (fraction[strspn(fraction, "0")])
		profile_note(reading->profile,
			     "Fractions in the input are rounded to whole numbers.");
	*count = saturated_sum(*count, *fraction >= '5');
	return NULL;
}

static void set_frame(struct folded_reader *reader, size_t depth, const char *name)
{
	struct profile *profile = reader->reading->profile;
	if (depth < reader->stacks.count) {
		uint32_t function = profile->stacks.items[reader->stacks.items[depth]].function;
		if (strcmp(profile_text(profile, profile->functions.items[function].name), name) ==
		    0)
			return;
	}
	uint32_t function =
		profile_function(profile, (struct function){ .name = profile_name(profile, name) });
	reader->stacks.count = depth;
	ARRAY_ADD(reader->stacks,
		  stacks_push(profile, reader->part,
			      depth ? reader->stacks.items[depth - 1] : NO_STACK, function));
}

static struct error *read_stack(struct folded_reader *reader, char *line)
{
	struct reading *reading = reader->reading;
	char *number = (char *)find_count(line, strchr(line, 0));
	if (!number)
		return input_fault(reading->input, "expected a stack, a blank and a count");
	uint64_t count = 0;
	struct error *error = read_count(reading, number, &count)
				      ?: reading_add_to_total(reading, reader->event, count);
	if (error)
		return error;
	*number = 0;
	reader->has_plain_line |= !find_count(line, number);
	size_t depth = 0;
	for (char *rest = text_trim_end((char *)skip_blanks(line)); rest; depth++) {
		if (depth == DEEPEST_STACK)
			return reading_too_deep(reading);
		set_frame(reader, depth, strsep(&rest, ";"));
	}
	stacks_amounts(reading->profile, reader->stacks.items[depth - 1])[reader->event] += count;
	return NULL;
}

struct error *folded_read(struct reading *reading)
{
	struct folded_reader reader = { reading,
					.part = reading_add_part(reading, (struct part){ 0 }) };
	struct error *error = reading_event(reading, "samples", &reader.event);
	for (char *line; !error && (line = input_line(reading->input));)
		if (*text_trim_end(line) && !is_comment(line))
			error = read_stack(&reader, line);
	if (reader.stacks.count && !reader.has_plain_line)
		profile_note(reading->profile,
			     "Every line of folded stacks ends in two numbers, as in a "
			     "differential file. Only the last is taken as a count. To compare two "
			     "runs, give their own files to everycall diff.");
	free(reader.stacks.items);
	return error ?: input_finish(reading->input);
}
