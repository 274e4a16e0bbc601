#include "formats/callgrind_reader.h"

#include "base/text.h"
#include "formats/callgrind.h"

#include <inttypes.h>
#include <string.h>

#define BLANKS " \t"

static const char *column_name(const struct callgrind_reader *reader, size_t column)
{
	return profile_event_name(reader->profile, reader->header.columns[column]);
}

// The column of the event whose name is the first `length` bytes of the text; or the column count.
static size_t find_column(const struct callgrind_reader *reader, const char *text, size_t length)
{
	size_t column = 0;
	while (column < reader->header.column_count &&
	       text_after(text, column_name(reader, column)) != text + length)
		column++;
	return column;
}

// Terms like "10 * Dr", "10 Dr" or "Dr", with plus signs between them.
static struct error *read_formula(struct callgrind_reader *reader, struct formula *formula)
{
	size_t column_count = reader->header.column_count;
	formula->event = NO_EVENT;
	if (find_column(reader, formula->name, strlen(formula->name)) < column_count)
		return NULL;
	memset(formula->factors, 0, sizeof(formula->factors));
	for (const char *c = skip_blanks(formula->text); *c; c += strspn(c, BLANKS "+")) {
		uint64_t factor = 1;
		text_read_decimal(&c, &factor);
		c += strspn(c, BLANKS "*");
		size_t length = strcspn(c, BLANKS "+"), column = find_column(reader, c, length);
		if (column == column_count)
			return input_fault(reader->input,
					   "the formula of %s names no event at '%.40s'",
					   formula->name, c);
		formula->factors[column] = saturated_sum(formula->factors[column], factor);
		c += length;
	}
	return reading_event(reader->reading, formula->name, &formula->event);
}

struct error *callgrind_begin_body(struct callgrind_reader *reader)
{
	struct part_header *header = &reader->header;
	if (!header->column_count)
		return input_fault(reader->input, "costs come before any events: line");
	reader->stage = IN_BODY;
	// Valgrind lists some options too, but only a part that names its run lists them all.
	if (header->part.run)
		header->part.options =
			names_add_bytes(&reader->profile->names, header->options.items ?: "",
					header->options.count);
	reader->part = reading_add_part(reader->reading, header->part);
	memset(reader->position, 0, sizeof(reader->position));
	struct error *error = NULL;
	ARRAY_FOR_EACH(formula, header->formulas)
		error = error ?: read_formula(reader, formula);
	return error;
}

static struct error *check_sums(const struct callgrind_reader *reader, const char *key,
				const uint64_t *stated)
{
	for (size_t column = 0; column < reader->header.column_count; column++)
		if (stated[column] != reader->sums.found[column] && !reader->has_negative_costs)
			return input_fault(reader->input,
					   "%s: says %" PRIu64
					   " %s, but the costs add up to %" PRIu64,
					   key, stated[column], column_name(reader, column),
					   reader->sums.found[column]);
	return NULL;
}

static void note_sum_of_peaks(const struct callgrind_reader *reader)
{
	struct reading *reading = reader->reading;
	const struct part *part = &reader->header.part, *last = &reading->peak;
	size_t column = find_column(reader, "PeakBytes", strlen("PeakBytes"));
	if (column == reader->header.column_count || !reader->sums.found[column])
		return;
	bool is_other_thread = part->run == last->run && part->pid == last->pid &&
			       part->number == last->number && part->thread != last->thread;
	if (reading->has_peak && !is_other_thread)
		profile_note(reader->profile, "PeakBytes is the sum of several processes' peaks, "
					      "which need not have come at one time.");
	reading->has_peak = true;
	reading->peak = *part;
}

static void forget_part(struct callgrind_reader *reader)
{
	note_sum_of_peaks(reader);
	callgrind_end_extensions(reader);
	reader->stage = BEFORE_PART;
	reader->sums = (struct part_sums){ 0 };
	reader->function = NO_NAME;
	struct part *part = &reader->header.part;
	part->trigger = part->thread = part->run = part->process = part->ending = part->options = 0;
	reader->header.options.count = 0;
	reader->header.are_calls_uncounted = false;
}

// Without a totals: line, which some producers always write.
struct error *callgrind_end_part(struct callgrind_reader *reader)
{
	if (reader->stage == BEFORE_PART)
		return NULL;
	const struct part_sums *sums = &reader->sums;
	reader->is_cachegrind &= !reader->is_called.count;
	if (reader->writes_totals)
		return input_fault(reader->input,
				   "the profile is truncated: it has no totals: line");
	if (reader->is_xdebug && !sums->has_summary) {
		CLEANUP(free_memory)
		char *note = format_text("%s has no summary: line, so PHP did not finish it, and "
					 "the calls that had not returned are missing.",
					 input_name(reader->input));
		profile_note(reader->profile, note);
	}
	if (reader->is_cachegrind && !sums->has_summary)
		return input_fault(reader->input,
				   "the profile is truncated: it has no summary: line");
	struct error *error = reader->stage == IN_HEADER ? callgrind_begin_body(reader) : NULL;
	if (!error && reader->is_cachegrind)
		error = check_sums(reader, "summary", sums->summary);
	// Xdebug's summary includes time outside any function.
	if (sums->summary[0] > sums->found[0] && !reader->is_xdebug) {
		CLEANUP(free_memory)
		char *note =
			format_text("%s may be truncated: its costs add up to %" PRIu64
				    ", and its summary: line says %" PRIu64 ".",
				    input_name(reader->input), sums->found[0], sums->summary[0]);
		profile_note(reader->profile, note);
	}
	forget_part(reader);
	return error;
}

static struct error *read_totals(struct callgrind_reader *reader, char *value)
{
	uint64_t totals[MOST_EVENTS] = { 0 };
	struct error *error = reader->stage == IN_BODY ? NULL : callgrind_begin_body(reader);
	error = error ?: callgrind_read_amounts(reader, value, totals, &(size_t){ 0 })
			      ?: check_sums(reader, "totals", totals);
	forget_part(reader);
	return error;
}

static struct error *read_summary(struct callgrind_reader *reader, char *value)
{
	// It may stand before the events that it counts, and tells nothing then.
	if (!reader->header.column_count)
		return NULL;
	reader->sums.has_summary = true;
	return callgrind_read_amounts(reader, value, reader->sums.summary, &(size_t){ 0 });
}

static struct error *read_events(struct callgrind_reader *reader, char *value)
{
	struct part_header *header = &reader->header;
	header->column_count = 0;
	for (char *rest, *name = strtok_r(value, BLANKS, &rest); name;
	     name = strtok_r(NULL, BLANKS, &rest)) {
		size_t event;
		struct error *error = reading_event(reader->reading, name, &event);
		if (error)
			return error;
		for (size_t column = 0; column < header->column_count; column++)
			if (header->columns[column] == event)
				return input_fault(reader->input, "the event %.40s is listed twice",
						   name);
		header->columns[header->column_count++] = event;
	}
	return header->column_count ? NULL : input_fault(reader->input, "events: lists no event");
}

static void set_formula(struct part_header *header, const char *name, const char *text)
{
	ARRAY_FOR_EACH(formula, header->formulas)
		if (strcmp(formula->name, name) == 0)
			free(take(formula->text));
	ARRAY_KEEP(formula, header->formulas, formula->text);
	ARRAY_ADD(header->formulas, { name, format_text("%s", text) });
}

// "NAME [= FORMULA] [: LONG NAME]".
static struct error *read_event(struct callgrind_reader *reader, char *value)
{
	char *long_name = strchr(value, ':');
	if (long_name)
		*long_name++ = 0;
	char *formula = strchr(value, '=');
	if (formula)
		*formula++ = 0;
	const char *name = text_trim_end(value);
	ARRAY_FOR_EACH(wanted, reader->reading->derived_events)
		if (formula && strcmp(name, *wanted) == 0)
			set_formula(&reader->header, *wanted, formula);
	if (long_name)
		ARRAY_ADD(reader->long_names,
			  { profile_name(reader->profile, name),
			    profile_name(reader->profile, skip_blanks(long_name)) });
	return NULL;
}

static struct error *read_positions(struct callgrind_reader *reader, char *value)
{
	static const char *const words[POSITION_KINDS] = { "instr,addr", "bb", "line" };
	struct part_header *header = &reader->header;
	header->position_count = 0;
	enum position_kind kind = 0;
	for (char *rest, *word = strtok_r(value, BLANKS, &rest); word;
	     word = strtok_r(NULL, BLANKS, &rest)) {
		while (kind < POSITION_KINDS && !text_matches_any(words[kind], word))
			kind++;
		if (kind == POSITION_KINDS)
			return input_fault(reader->input,
					   "positions: takes instr, bb and line, in that order");
		header->positions[header->position_count++] = kind++;
	}
	return header->position_count ? NULL
				      : input_fault(reader->input, "positions: lists nothing");
}

static void read_creator(struct callgrind_reader *reader, const char *value)
{
	reader->writes_totals = text_matches_any("callgrind-*,everycall-*", value);
	reader->is_callgrind = text_after(value, "callgrind-") != NULL;
	reader->has_extensions = text_after(value, "everycall-") != NULL;
	reader->is_xdebug = text_after(value, "xdebug") != NULL;
	reader->keeps_inlined = strstr(value, "codspeed") != NULL;
}

static uint32_t number_in(const char *value)
{
	uint64_t number = 0;
	text_read_decimal(&value, &number);
	return MIN(number, UINT32_MAX);
}

static void read_description(struct callgrind_reader *reader, const char *line)
{
	struct part_header *header = &reader->header;
	const char *value = strchr(line, ':');
	if (!value)
		return;
	value = skip_blanks(value + 1);
	if (text_after(line, "Trigger:"))
		header->part.trigger = profile_name(reader->profile, value);
	else if (text_after(line, "Ending:"))
		header->part.ending = profile_name(reader->profile, value);
	else if (text_after(line, "Note:") && reader->has_extensions)
		profile_note(reader->profile, value);
	else if (text_after(line, "Run:"))
		header->part.run = profile_name(reader->profile, value);
	else if (text_after(line, "Process:"))
		header->part.process = number_in(value);
	else if (text_after(line, "Option:"))
		for (const char *c = value; c == value || c[-1]; c++)
			ARRAY_ADD(header->options, *c ?: '\n');
	header->are_calls_uncounted |= strcmp(line, CALLS_NOT_COUNTED) == 0;
}

// Keys that say nothing about costs are passed over, known or not.
static struct error *read_setting(struct callgrind_reader *reader, const char *key, char *value)
{
	struct part *part = &reader->header.part;
	if (strcmp(key, "events") == 0)
		return read_events(reader, value);
	if (strcmp(key, "event") == 0)
		return read_event(reader, value);
	if (strcmp(key, "positions") == 0)
		return read_positions(reader, value);
	if (strcmp(key, "version") == 0 && number_in(value) > 1)
		return input_fault(reader->input, "version %.20s of the format is not known",
				   value);
	if (strcmp(key, "creator") == 0)
		read_creator(reader, value);
	else if (strcmp(key, "desc") == 0)
		read_description(reader, value);
	else if (strcmp(key, "cmd") == 0)
		part->command = profile_name(reader->profile, value);
	else if (strcmp(key, "pid") == 0)
		part->pid = number_in(value);
	else if (strcmp(key, "thread") == 0)
		part->thread = number_in(value);
	else if (strcmp(key, "part") == 0)
		part->number = number_in(value);
	return NULL;
}

struct error *callgrind_header_line(struct callgrind_reader *reader, const char *key, char *value)
{
	if (strcmp(key, "totals") == 0)
		return read_totals(reader, value);
	if (strcmp(key, "summary") == 0)
		return read_summary(reader, value);
	struct error *error = reader->stage == IN_BODY ? callgrind_end_part(reader) : NULL;
	// Cachegrind's header has just these keys, with the events last.
	bool fits_cachegrind = strcmp(key, "cmd") == 0 ||
			       (strcmp(key, "desc") == 0 && strstr(value, " cache:")) ||
			       (reader->has_header && strcmp(key, "events") == 0);
	reader->is_cachegrind = fits_cachegrind && (reader->is_cachegrind || !reader->has_header);
	reader->has_header = true;
	reader->stage = IN_HEADER;
	return error ?: read_setting(reader, key, value);
}
