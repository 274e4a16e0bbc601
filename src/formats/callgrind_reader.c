#include "formats/callgrind_reader.h"

#include "base/text.h"

#include <string.h>

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define MANY (UINT32_MAX - 1)

// Xdebug appends one profile to another under such a line.
#define XDEBUG_SEPARATOR "==== NEW PROFILING FILE"

bool callgrind_is_start(const char *text)
{
	size_t length = strspn(text, LOWER_CASE);
	CLEANUP(free_memory) char *key = copy_bytes(text, length + (text[length] != 0));
	bool is_scope = text[length] == ':' && text[length + 1] == ':';
	return text_after(text, XDEBUG_SEPARATOR) ||
	       (!is_scope && text_matches_any("version:,creator:,pid:,cmd:,part:,thread:,desc:,"
					      "positions:,event:,events:,summary:,ob=,fl=,fn=",
					      key));
}

static struct error *read_line(struct callgrind_reader *reader, char *line)
{
	line = (char *)skip_blanks(line);
	if ((*line >= '0' && *line <= '9') || *line == '+' || *line == '-' || *line == '*')
		return callgrind_cost_line(reader, line);
	if (line[0] == '#' && line[1] == ' ' && reader->has_extensions && reader->stage == IN_BODY)
		return callgrind_extension_line(reader, text_trim_end(line + 2));
	if (!*line || *line == '#') {
		reader->has_header |= strcmp(line, "# callgrind format") == 0;
		return NULL;
	}
	if (reader->pending)
		return input_fault(reader->input, "expected the position of the %s above",
				   reader->pending == PENDING_CALL ? "call" : "jump");

	char *separator = line;
	while (*separator >= 'a' && *separator <= 'z')
		separator++;
	if (separator == line || (*separator != '=' && *separator != ':'))
		return text_after(line, XDEBUG_SEPARATOR)
			       ? NULL
			       : input_fault(reader->input, "not a line of a Callgrind file: %.40s",
					     line);
	bool is_header = *separator == ':';
	*separator = 0;
	char *value = text_trim_end((char *)skip_blanks(separator + 1));
	return is_header ? callgrind_header_line(reader, line, value)
			 : callgrind_body_line(reader, line, value);
}

// Defined functions by name, and by file and name.
struct definitions {
	struct names keys;
	ARRAY_OF(uint32_t) functions; // Or MANY.
};

static void define(struct definitions *definitions, uint32_t name, uint32_t file, uint32_t function)
{
	const uint32_t key[] = { name, file };
	uint32_t number = names_add_bytes(&definitions->keys, key, sizeof(key));
	if (number == definitions->functions.count)
		ARRAY_ADD(definitions->functions, function);
	else
		definitions->functions.items[number] = MANY;
}

static bool look_up(const struct definitions *definitions, uint32_t name, uint32_t file,
		    uint32_t *function)
{
	const uint32_t key[] = { name, file };
	uint32_t number;
	if (!names_find_bytes(&definitions->keys, key, sizeof(key), &number) ||
	    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each key has its function.
	    definitions->functions.items[number] == MANY)
		return false;
	*function = definitions->functions.items[number];
	return true;
}

// pprof tells namesakes apart as "f [1/2]", but only where they are called.
static uint32_t without_ordinal(struct profile *profile, uint32_t name)
{
	const char *text = profile_text(profile, name), *bracket = strrchr(text, '[');
	if (bracket && bracket > text && text_matches(" [*/*]", bracket - 1))
		names_find_bytes(&profile->names, text, bracket - 1 - text, &name);
	return name;
}

static bool has_flag(const flag_list *flags, uint32_t index)
{
	return index < flags->count && flags->items[index];
}

// pprof never says a callee's object, and old versions of Xdebug do not say its file.
static void resolve_callees(struct callgrind_reader *reader)
{
	struct profile *profile = reader->profile;
	struct definitions definitions = { 0 };
	for (uint32_t i = 0; i < reader->is_defined.count; i++) {
		const struct function *function = &profile->functions.items[i];
		if (reader->is_defined.items[i]) {
			define(&definitions, function->name, function->file, i);
			define(&definitions, function->name, NO_NAME, i);
		}
	}
	ARRAY_FOR_EACH(call, profile->calls) {
		if (!has_flag(&reader->is_called, call->callee) ||
		    has_flag(&reader->is_defined, call->callee))
			continue;
		struct function callee = profile->functions.items[call->callee];
		uint32_t name = without_ordinal(profile, callee.name);
		if (!look_up(&definitions, name, callee.file, &call->callee))
			look_up(&definitions, name, NO_NAME, &call->callee);
	}
	names_free(&definitions.keys);
	free(definitions.functions.items);
}

// Xdebug writes as PHP runs, so the file of a PHP that was killed may end anywhere.
static bool may_end_anywhere(const struct callgrind_reader *reader)
{
	return reader->is_xdebug && !reader->sums.has_summary && reader->stage == IN_BODY;
}

static struct error *finish(struct callgrind_reader *reader)
{
	if (reader->pending && !may_end_anywhere(reader))
		return input_fault(reader->input, "the file is truncated in the middle of a %s",
				   reader->pending == PENDING_CALL ? "call" : "jump");
	if (!reader->header.column_count)
		return input_fault(reader->input, "the file ends without an events: line");
	struct error *error = callgrind_end_part(reader);
	if (error)
		return error;
	ARRAY_FOR_EACH(described, reader->long_names)
		ARRAY_FOR_EACH(event, reader->profile->events)
			if (event->name == described->name)
				event->long_name = described->long_name;
	if (!reader->has_callee_objects && !reader->writes_totals)
		resolve_callees(reader);
	reader->profile->names_have_contexts |= !reader->is_xdebug && !reader->is_cachegrind;
	if (reader->has_negative_costs)
		profile_note(reader->profile, "Negative costs in the input are counted as 0.");
	return NULL;
}

struct error *callgrind_read(struct reading *reading)
{
	struct callgrind_reader reader = {
		reading,
		reading->input,
		reading->profile,
		.header = { .position_count = 1, .positions = { POSITION_LINE } },
		.function = NO_NAME,
		.callee = { NO_NAME, NO_NAME, NO_NAME },
		.jump_file = NO_NAME,
	};
	struct error *error = NULL;
	for (char *line; !error && (line = input_line(reader.input));)
		error = read_line(&reader, line);
	if (error && input_line_is_ragged(reader.input) && may_end_anywhere(&reader))
		error_free(take(error));
	error = error ?: input_finish(reader.input) ?: finish(&reader);
	for (enum name_table table = 0; table < NAME_TABLES; table++) {
		free(reader.aliases[table].small.items);
		free(reader.aliases[table].large.items);
		names_free(&reader.aliases[table].large_numbers);
	}
	callgrind_free_extensions(&reader.extensions);
	free(reader.last_function.items);
	free(reader.is_defined.items);
	free(reader.is_called.items);
	free(reader.long_names.items);
	ARRAY_FOR_EACH(formula, reader.header.formulas)
		free(formula->text);
	free(reader.header.formulas.items);
	free(reader.header.options.items);
	return error;
}
