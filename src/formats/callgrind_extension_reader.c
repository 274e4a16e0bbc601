// Reads the comment lines that hold stacks and chains of inlined functions: see docs/profiles.md.
#include "formats/callgrind_reader.h"

#include "base/text.h"
#include "profile/stacks.h"

#include <inttypes.h>
#include <string.h>

static struct error *read_field(const struct callgrind_reader *reader, const char **cursor,
				uint64_t *number)
{
	*cursor = skip_blanks(*cursor);
	return text_read_decimal(cursor, number)
		       ? NULL
		       : input_fault(reader->input, "expected a number, not '%.40s'", *cursor);
}

// Reads a number that an earlier line has defined, and gives the profile's for it.
static struct error *read_reference(const struct callgrind_reader *reader, const char **cursor,
				    const number_list *defined, uint32_t *out)
{
	uint64_t number;
	struct error *error = read_field(reader, cursor, &number);
	if (error)
		return error;
	bool may_be_none =
		defined == &reader->extensions.names || defined == &reader->extensions.inlinings;
	if (number > defined->count || (!number && !may_be_none))
		return input_fault(reader->input, "no earlier line defines the number %" PRIu64,
				   number);
	*out = number ? defined->items[number - 1] : 0;
	return NULL;
}

static struct error *read_new_number(const struct callgrind_reader *reader, const char **cursor,
				     const number_list *defined)
{
	uint64_t number;
	struct error *error = read_field(reader, cursor, &number);
	if (!error && number != defined->count + 1)
		return input_fault(reader->input, "expected the number %zu, not %" PRIu64,
				   defined->count + 1, number);
	return error;
}

static struct error *read_name(struct callgrind_reader *reader, const char *text)
{
	number_list *names = &reader->extensions.names;
	struct error *error = read_new_number(reader, &text, names);
	if (!error)
		ARRAY_ADD(*names, profile_name(reader->profile, skip_blanks(text)));
	return error;
}

static struct error *read_function(struct callgrind_reader *reader, const char *text)
{
	struct extensions *known = &reader->extensions;
	struct function function = { 0 };
	struct error *error = read_new_number(reader, &text, &known->functions);
	uint32_t *names[] = { &function.object, &function.file, &function.name };
	for (size_t i = 0; i < COUNT_OF(names) && !error; i++)
		error = read_reference(reader, &text, &known->names, names[i]);
	if (!error)
		ARRAY_ADD(known->functions, profile_function(reader->profile, function));
	return error;
}

static struct error *read_inlining(struct callgrind_reader *reader, const char *text)
{
	struct extensions *known = &reader->extensions;
	struct inlining inlining = { 0 };
	uint64_t line = 0;
	struct error *error =
		read_new_number(reader, &text, &known->inlinings)
			?: read_reference(reader, &text, &known->inlinings, &inlining.outer);
	uint32_t *names[] = { &inlining.name, &inlining.file, &inlining.call_file };
	for (size_t i = 0; i < COUNT_OF(names) && !error; i++)
		error = read_reference(reader, &text, &known->names, names[i]);
	error = error ?: read_field(reader, &text, &line);
	inlining.call_line = MIN(line, UINT32_MAX);
	if (!error)
		ARRAY_ADD(known->inlinings, profile_inlining(reader->profile, inlining));
	return error;
}

static struct error *read_in(struct callgrind_reader *reader, const char *text)
{
	reader->cost_row = NO_NAME;
	return read_reference(reader, &text, &reader->extensions.inlinings, &reader->inlining);
}

static struct error *begin_stacks(struct callgrind_reader *reader, const char *text)
{
	reader->extensions.has_stacks = reader->reading->has_met_stacks = true;
	reader->cost_row = NO_NAME;
	if (strcmp(skip_blanks(text), "folded") == 0 && !reader->reading->skips_stacks) {
		reader->profile->has_folded_stacks = true;
		profile_note(
			reader->profile,
			"There were more stacks than --stacks-limit allows. Under " ELISION_NAME
			" callers are missing, which trees and --focus do not see.");
	}
	return NULL;
}

static struct error *read_stack(struct callgrind_reader *reader, const char *text)
{
	struct extensions *known = &reader->extensions;
	uint64_t depth, calls, amounts[MOST_EVENTS];
	uint32_t function = 0, inlining = 0;
	size_t count = 0;
	struct error *error =
		read_field(reader, &text, &depth)
			?: read_reference(reader, &text, &known->functions, &function);
	if (!error && *text == '@') {
		text++;
		error = read_reference(reader, &text, &known->inlinings, &inlining);
	}
	error = error ?: read_field(reader, &text, &calls);
	error = error ?: callgrind_read_amounts(reader, text, amounts, &count);
	if (error)
		return error;
	if (depth > known->path.count)
		return input_fault(reader->input,
				   "no stack of depth %" PRIu64 " comes before this one",
				   depth - 1);

	struct profile *profile = reader->profile;
	uint32_t stack = stacks_push_from(profile, reader->part,
					  depth ? known->path.items[depth - 1] : NO_STACK,
					  depth ? inlining : 0, function);
	known->path.count = depth;
	ARRAY_ADD(known->path, stack);
	ARRAY_ADD(known->stacks, stack);
	amounts_add(&profile->stacks.items[stack].calls, &calls, 1);
	amounts_add(known->stack_sums, amounts, count);
	callgrind_add_amounts(reader, stacks_amounts(profile, stack), amounts, count);
	return NULL;
}

static struct error *read_heap(struct callgrind_reader *reader, const char *text)
{
	struct profile *profile = reader->profile;
	if (reader->reading->skips_stacks)
		return NULL;
	struct heap_share share = { profile->parts.count - 1, NO_STACK };
	struct error *error =
		read_field(reader, &text, &share.time) ?: read_field(reader, &text, &share.bytes);
	while (!error) {
		ARRAY_ADD(profile->heap_shares, share);
		if (!*text)
			break;
		error = read_reference(reader, &text, &reader->extensions.stacks, &share.stack)
				?: read_field(reader, &text, &share.bytes);
	}
	return error;
}

struct error *callgrind_extension_line(struct callgrind_reader *reader, char *line)
{
	static const struct {
		const char *key;
		struct error *(*read)(struct callgrind_reader *reader, const char *text);
	} kinds[] = {
		{ "in:", read_in },
		{ "name:", read_name },
		{ "function:", read_function },
		{ "inlining:", read_inlining },
		{ "stacks:", begin_stacks },
		{ "heap:", read_heap },
	};
	if (*line >= '0' && *line <= '9' && reader->extensions.has_stacks)
		return reader->reading->skips_stacks ? NULL : read_stack(reader, line);
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		const char *rest = text_after(line, kinds[i].key);
		if (rest)
			return kinds[i].read(reader, rest);
	}
	return NULL;
}

void callgrind_end_extensions(struct callgrind_reader *reader)
{
	struct extensions *known = &reader->extensions;
	if (memcmp(known->stack_sums, reader->sums.found, sizeof(known->stack_sums)) != 0) {
		if (known->has_stacks && !reader->reading->skips_stacks) {
			CLEANUP(free_memory)
			char *note = format_text("The stacks in %s do not add up to its costs.",
						 input_name(reader->input));
			profile_note(reader->profile, note);
		}
		reading_skip_stacks(reader->reading);
	}
	callgrind_free_extensions(known);
}

void callgrind_free_extensions(struct extensions *extensions)
{
	free(extensions->names.items);
	free(extensions->functions.items);
	free(extensions->inlinings.items);
	free(extensions->stacks.items);
	free(extensions->path.items);
	*extensions = (struct extensions){ 0 };
}
