#include "cli/profile_options.h"

#include "base/duration.h"
#include "base/log.h"
#include "base/text.h"
#include "profile/owner.h"
#include "report/gate.h"

#include <math.h>
#include <string.h>

struct error *parse_window(const char *name, const char *value, void *field)
{
	struct window_option *window = field;
	*window = (struct window_option){ true, WHOLE_TRACE };
	const char *dots = strstr(value, "..");
	CLEANUP(free_memory) char *from = copy_bytes(value, dots ? dots - value : 0);
	if (!dots || (*from && !duration_parse(from, &window->range.from)) ||
	    (dots[2] && !duration_parse(dots + 2, &window->range.to)))
		return error_new(
			"--%s takes two times since the trace began, such as 250ms..1.5s, not '%s'",
			name, value);
	return window->range.from <= window->range.to
		       ? NULL
		       : error_new("--%s=%s ends before it begins", name, value);
}

// The words are in the order of the field's enumeration.
static struct error *parse_choice(const char *name, const char *value, const char *words,
				  void *field)
{
	unsigned *choice = field;
	*choice = 0;
	for (const char *word = words; *word; word += strspn(word, ", "), ++*choice) {
		const char *end = text_after(word, value);
		word = strchrnul(word, ',');
		if (end == word)
			return NULL;
	}
	return error_new("--%s takes one of %s; not '%s'", name, words, value);
}

struct error *parse_output_format(const char *name, const char *value, void *field)
{
	return parse_choice(name, value, "text, markdown, csv, json, bencher", field);
}

struct error *parse_grouping(const char *name, const char *value, void *field)
{
	return parse_choice(
		name, value,
		"function, inlined, line, file, object, thread, part, process, command, benchmark",
		field);
}

struct error *parse_ranking(const char *name, const char *value, void *field)
{
	return parse_choice(name, value, "self, inclusive, calls, max, p99", field);
}

struct error *parse_libraries(const char *name, const char *value, void *field)
{
	unsigned choice;
	struct error *error = parse_choice(name, value, "show, hide", &choice);
	*(enum libraries *)field = LIBRARIES_SHOWN + choice;
	return error;
}

struct error *parse_top(const char *name, const char *value, void *field)
{
	const char *end = value;
	uint64_t number;
	if (!text_read_decimal(&end, &number) || *end)
		return error_new("--%s takes a number, or 0 for all; not '%s'", name, value);
	*(size_t *)field = number ?: SIZE_MAX;
	return NULL;
}

struct error *parse_percent(const char *name, const char *value, void *field)
{
	char *end;
	double percent = strtod(value, &end);
	if (end == value || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent < 1e12))
		return error_new("--%s takes a percentage, such as 2 or 0.5; not '%s'", name,
				 value);
	*(uint64_t *)field = llround(percent * PERCENT);
	return NULL;
}

struct error *profile_options_parse(const struct option_spec *table, char **words, void *config,
				    struct profile_options *input)
{
	struct error *error = options_parse_all(table, words, config, &input->files);
	log_set_quiet(input->quiet);
	return error;
}

void profile_options_free(struct profile_options *input)
{
	filter_free(&input->filter);
	trace_splits_free(&input->splits);
	free(input->files.items);
}

struct load_options profile_options_to_load(const struct profile_options *input,
					    struct detail detail)
{
	detail.parts |= input->filter.parts.count || input->filter.threads.count;
	return (struct load_options){ .detail = detail,
				      .event = input->event,
				      .window =
					      input->window.is_given ? &input->window.range : NULL,
				      .splits = &input->splits,
				      .subtract_hooks = input->subtract_hooks };
}

struct error *profile_options_load(const struct profile_options *input, struct detail detail,
				   struct profile **out)
{
	struct load_options options = profile_options_to_load(input, detail);
	return load_profile(input->files.items, input->files.count, &options, out)
		       ?: filter_apply(*out, &input->filter);
}

struct window profile_options_window(const struct profile_options *input)
{
	return input->window.is_given ? input->window.range : WHOLE_TRACE;
}

struct detail table_options_detail(const struct table_options *table)
{
	enum grouping by = table->grouping;
	return (struct detail){ .lines = by == BY_INLINED || by == BY_LINE || by == BY_FILE,
				.parts = by >= BY_THREAD };
}

void table_options_adapt_filter(const struct table_options *table, struct profile_options *input)
{
	input->filter.shows_inlined = table->grouping == BY_INLINED;
	if (input->filter.libraries == LIBRARIES_AS_USUAL && table->grouping <= BY_FILE &&
	    input->event && event_is_of_heap(input->event))
		input->filter.libraries = LIBRARIES_HIDDEN_UNASKED;
}

struct style table_options_style(const struct table_options *table)
{
	struct style style = style_detect(table->format);
	style.width = table->full_names ? SIZE_MAX : style.width;
	return style;
}

size_t table_options_top(const struct table_options *table, size_t usual_for_people)
{
	return table->top ?: table->format >= OUTPUT_CSV ? SIZE_MAX : usual_for_people;
}

struct error *finish_standard_output(void)
{
	return fflush(stdout) != 0 || ferror(stdout) ? error_from_errno("cannot write the output")
						     : NULL;
}
