#include "formats/callgrind_reader.h"

#include "base/text.h"
#include "profile/function_name.h"

#include <string.h>

#define SMALL_NUMBERS (1 << 22)

static inline bool ends_word(char c)
{
	return !c || c == ' ' || c == '\t';
}

// Nearly all numbers are a few decimal digits, and this is where reading spends its time.
static inline bool read_number(const char **cursor, uint64_t *number)
{
	const size_t safe_digits = 19;
	const char *start = *cursor, *c = start;
	uint64_t value = 0;
	for (; (unsigned)*c - '0' < 10; c++)
		value = value * 10 + (*c - '0');
	if (*c == 'x' && c == start + 1 && !value) {
		*cursor = c + 1;
		return text_read_hexadecimal(cursor, number);
	}
	if ((size_t)(c - start) > safe_digits)
		return text_read_decimal(cursor, number);
	*cursor = c;
	*number = value;
	return c > start;
}

static struct error *bad_number(const struct callgrind_reader *reader, const char *word,
				const char *meaning)
{
	if (!*word)
		return input_fault(reader->input, "%s is missing", meaning);
	return input_fault(reader->input, "expected %s of at most 64 bits, not '%.*s'", meaning,
			   (int)MIN(strcspn(word, " \t"), 40), word);
}

static inline struct error *read_position(const struct callgrind_reader *reader,
					  const char **cursor, uint64_t position[POSITION_KINDS])
{
	for (size_t i = 0; i < reader->header.position_count; i++) {
		enum position_kind kind = reader->header.positions[i];
		const char *word = skip_blanks(*cursor);
		bool is_relative = *word == '+' || *word == '-' || *word == '*';
		uint64_t number = 0;
		*cursor = word + is_relative;
		if ((*word != '*' && !read_number(cursor, &number)) || !ends_word(**cursor))
			return bad_number(reader, word, "a position");
		position[kind] = (is_relative ? reader->position[kind] : 0) +
				 (*word == '-' ? -number : number);
	}
	return NULL;
}

struct error *callgrind_read_amounts(struct callgrind_reader *reader, const char *text,
				     uint64_t *amounts, size_t *count)
{
	size_t column = 0;
	for (const char *word; *(word = skip_blanks(text)); column++) {
		if (column == reader->header.column_count)
			return input_fault(reader->input,
					   "more costs than the %zu of the events: line", column);
		// Old versions of Cachegrind write a dot for 0.
		bool is_zero = *word == '.' || *word == '-';
		text = word + is_zero;
		if ((*word != '.' && !read_number(&text, &amounts[column])) || !ends_word(*text))
			return bad_number(reader, word, "a cost");
		if (is_zero) {
			amounts[column] = 0;
			reader->has_negative_costs |= *word == '-';
		}
	}
	*count = column;
	return NULL;
}

static inline struct location locate(const struct callgrind_reader *reader,
				     const uint64_t *position, uint32_t file, uint32_t inlined)
{
	const struct detail *detail = &reader->reading->detail;
	uint64_t address = detail->addresses ? position[POSITION_ADDRESS] : 0;
	return detail->lines ? (struct location){ address, file, position[POSITION_LINE], inlined }
			     : (struct location){ address };
}

static uint64_t derive(const struct formula *formula, const uint64_t *amounts, size_t count)
{
	uint64_t sum = 0, term;
	for (size_t column = 0; column < count; column++)
		sum = __builtin_mul_overflow(amounts[column], formula->factors[column], &term)
			      ? UINT64_MAX
			      : saturated_sum(sum, term);
	return sum;
}

static struct error *add_cost(struct callgrind_reader *reader, struct place place,
			      const uint64_t *amounts, size_t count)
{
	const struct part_header *header = &reader->header;
	// With no positions wanted, all of a function's lines have one place.
	const struct detail *detail = &reader->reading->detail;
	if (reader->cost_row == NO_NAME || detail->lines || detail->addresses) {
		profile_add_cost(reader->profile, place);
		reader->cost_row =
			reader->profile->costs.items[reader->profile->costs.count - 1].amounts;
	}
	uint64_t *row = profile_amounts(reader->profile, reader->cost_row);
	for (size_t column = 0; column < count; column++) {
		struct error *error = reading_add_to_total(reader->reading, header->columns[column],
							   amounts[column]);
		if (error)
			return error;
		row[header->columns[column]] += amounts[column];
		reader->sums.found[column] += amounts[column];
	}
	struct error *error = NULL;
	ARRAY_FOR_EACH(formula, header->formulas) {
		if (formula->event == NO_EVENT)
			continue;
		uint64_t derived = derive(formula, amounts, count);
		row[formula->event] += derived;
		error = error ?: reading_add_to_total(reader->reading, formula->event, derived);
	}
	return error;
}

void callgrind_add_amounts(const struct callgrind_reader *reader, uint64_t *row,
			   const uint64_t *amounts, size_t count)
{
	const struct part_header *header = &reader->header;
	for (size_t column = 0; column < count; column++)
		row[header->columns[column]] += amounts[column];
	ARRAY_FOR_EACH(formula, header->formulas)
		if (formula->event != NO_EVENT)
			row[formula->event] += derive(formula, amounts, count);
}

static struct error *no_function(const struct callgrind_reader *reader)
{
	return input_fault(reader->input, "%s line comes before this one",
			   reader->header.column_count ? "no fn=" : "no events:");
}

// Most lines are such, and a call for each number would double their time.
__attribute__((flatten)) struct error *callgrind_cost_line(struct callgrind_reader *reader,
							   const char *line)
{
	if (reader->function == NO_NAME)
		return no_function(reader);
	uint64_t amounts[MOST_EVENTS];
	size_t count = 0;
	struct error *error = read_position(reader, &line, reader->position)
				      ?: callgrind_read_amounts(reader, line, amounts, &count);
	if (error)
		return error;
	if (reader->position[POSITION_LINE] > UINT32_MAX)
		return input_fault(reader->input, "the line number is negative or too large");

	struct place place = { reader->function, reader->part,
			       locate(reader, reader->position, reader->file, reader->inlined) };
	place.location.inlining = reader->inlining;
	enum pending pending = reader->pending;
	reader->pending = PENDING_NOTHING;
	if (pending == PENDING_CALL) {
		reader->call.from = place;
		callgrind_add_amounts(reader, profile_add_call(reader->profile, reader->call),
				      amounts, count);
		return NULL;
	}
	if (pending == PENDING_JUMP && reader->reading->detail.addresses) {
		reader->jump.from = place;
		ARRAY_ADD(reader->profile->jumps, reader->jump);
	}
	return count ? add_cost(reader, place, amounts, count) : NULL;
}

static uint32_t *find_alias(struct aliases *aliases, uint64_t number)
{
	if (number < SMALL_NUMBERS) {
		ARRAY_EXTEND(aliases->small, number + 1, NO_NAME);
		return &aliases->small.items[number];
	}
	uint32_t index = names_add_bytes(&aliases->large_numbers, &number, sizeof(number));
	ARRAY_EXTEND(aliases->large, index + 1, NO_NAME);
	return &aliases->large.items[index];
}

// Reads a number in brackets, and moves past it.
static bool read_bracketed(const char **cursor, uint64_t *number)
{
	const char *end = *cursor + (**cursor == '(');
	if (**cursor != '(' || !text_read_decimal(&end, number) || *end != ')')
		return false;
	*cursor = end + 1;
	return true;
}

// With --compress-mangled=yes, a function is spelled by earlier ones: "(7)'2'(3)". Its callers are
// of no use here, and stay numbers.
static uint32_t spell_name(struct profile *profile, struct aliases *aliases, const char *text)
{
	uint64_t number;
	const char *context = text;
	if (!read_bracketed(&context, &number) || (*context && *context != '\'') ||
	    *find_alias(aliases, number) == NO_NAME)
		return profile_name(profile, text);
	const char *function = profile_text(profile, *find_alias(aliases, number));
	CLEANUP(free_memory)
	char *name = format_text("%.*s%s", (int)function_name_base(function, &(bool){ false }),
				 function, context);
	return profile_name(profile, name);
}

// "(7) name" defines a number, "(7)" uses one, and anything else is a name.
static struct error *read_name(struct callgrind_reader *reader, enum name_table table,
			       const char *value, uint32_t *name)
{
	uint64_t number;
	const char *rest = value;
	if (!read_bracketed(&rest, &number)) {
		*name = profile_name(reader->profile, value);
		return NULL;
	}
	struct aliases *aliases = &reader->aliases[table];
	rest = skip_blanks(rest);
	uint32_t spelled = *rest ? spell_name(reader->profile, aliases, rest) : NO_NAME;
	uint32_t *alias = find_alias(aliases, number);
	*alias = *rest ? spelled : *alias;
	if (*alias == NO_NAME && !reader->is_callgrind)
		return input_fault(reader->input, "no earlier line gives %.40s a name", value);
	// Old versions of Callgrind define an empty name so.
	*name = *alias == NO_NAME ? 0 : *alias;
	return NULL;
}

static uint32_t find_function(struct callgrind_reader *reader, struct function function)
{
	ARRAY_EXTEND(reader->last_function, function.name + 1, NO_NAME);
	uint32_t *last = &reader->last_function.items[function.name];
	if (*last == NO_NAME ||
	    memcmp(&reader->profile->functions.items[*last], &function, sizeof(function)) != 0)
		*last = profile_function(reader->profile, function);
	return *last;
}

static void set_flag(flag_list *flags, uint32_t index)
{
	ARRAY_EXTEND(*flags, index + 1, false);
	flags->items[index] = true;
}

static struct error *read_function(struct callgrind_reader *reader, const char *value)
{
	struct function function = { reader->object, reader->function_file };
	struct error *error = read_name(reader, FUNCTION_NAMES, value, &function.name);
	if (error)
		return error;
	profile_tidy(reader->profile);
	reader->function = find_function(reader, function);
	reader->cost_row = NO_NAME;
	set_flag(&reader->is_defined, reader->function);
	reader->file = reader->function_file;
	reader->inlined = reader->keeps_inlined ? reader->inlined : 0;
	reader->inlining = 0;
	return NULL;
}

static struct error *read_count(const struct callgrind_reader *reader, const char **cursor,
				uint64_t *count)
{
	const char *word = *cursor = skip_blanks(*cursor);
	if (reader->function == NO_NAME)
		return no_function(reader);
	return read_number(cursor, count) ? NULL : bad_number(reader, word, "a count");
}

// A target does not move the position. Xdebug writes more columns than there are, and some none.
static struct error *read_target(const struct callgrind_reader *reader, const char *text,
				 uint32_t file, struct location *target)
{
	uint64_t position[POSITION_KINDS] = { 0 };
	struct error *error = *text ? read_position(reader, &text, position) : NULL;
	*target = locate(reader, position, file, 0);
	return error;
}

static uint32_t or_else(uint32_t name, uint32_t otherwise)
{
	return name == NO_NAME ? otherwise : name;
}

static struct error *read_call(struct callgrind_reader *reader, const char *value)
{
	struct function callee = { or_else(reader->callee.object, reader->object),
				   or_else(reader->callee.file, reader->file),
				   reader->callee.name };
	struct call *call = &reader->call;
	struct error *error = read_count(reader, &value, &call->count)
				      ?: read_target(reader, value, callee.file, &call->target);
	if (error)
		return error;
	if (callee.name == NO_NAME)
		return input_fault(reader->input, "no cfn= line comes before this call");
	call->callee = find_function(reader, callee);
	call->count = reader->header.are_calls_uncounted ? 0 : call->count;
	set_flag(&reader->is_called, call->callee);
	reader->has_callee_objects |= reader->callee.object != NO_NAME;
	reader->callee.object = reader->callee.file = NO_NAME;
	reader->pending = PENDING_CALL;
	return NULL;
}

// Callgrind writes "TAKEN/EXECUTED", and its manual has "EXECUTED TAKEN".
static struct error *read_jump(struct callgrind_reader *reader, const char *value,
			       bool is_conditional)
{
	struct jump *jump = &reader->jump;
	*jump = (struct jump){ .is_conditional = is_conditional };
	struct error *error = read_count(reader, &value, &jump->taken);
	if (!error && is_conditional) {
		bool has_slash = *value == '/';
		value += has_slash;
		jump->executed = jump->taken;
		error = read_count(reader, &value, has_slash ? &jump->executed : &jump->taken);
	}
	error = error
			?: read_target(reader, value, or_else(reader->jump_file, reader->file),
				       &jump->target);
	reader->jump_file = NO_NAME;
	reader->pending = PENDING_JUMP;
	return error;
}

struct error *callgrind_body_line(struct callgrind_reader *reader, const char *key, char *value)
{
	struct error *error = reader->stage == IN_BODY ? NULL : callgrind_begin_body(reader);
	if (error)
		return error;
	if (strcmp(key, "calls") == 0)
		return read_call(reader, value);
	if (strcmp(key, "cfn") == 0)
		return read_name(reader, FUNCTION_NAMES, value, &reader->callee.name);
	if (strcmp(key, "cfi") == 0 || strcmp(key, "cfl") == 0)
		return read_name(reader, FILE_NAMES, value, &reader->callee.file);
	if (strcmp(key, "fi") == 0 || strcmp(key, "fe") == 0)
		return read_name(reader, FILE_NAMES, value, &reader->file);
	if (strcmp(key, "jcnd") == 0 || strcmp(key, "jump") == 0)
		return read_jump(reader, value, key[1] == 'c');
	if (strcmp(key, "fn") == 0)
		return read_function(reader, value);
	if (strcmp(key, "cob") == 0)
		return read_name(reader, OBJECT_NAMES, value, &reader->callee.object);
	if (strcmp(key, "ob") == 0)
		return read_name(reader, OBJECT_NAMES, value, &reader->object);
	if (strcmp(key, "jfi") == 0)
		return read_name(reader, FILE_NAMES, value, &reader->jump_file);
	if (strcmp(key, "jfn") == 0 || strcmp(key, "frfn") == 0)
		return read_name(reader, FUNCTION_NAMES, value, &(uint32_t){ 0 });
	if (strcmp(key, "fl") == 0) {
		error = read_name(reader, FILE_NAMES, value, &reader->function_file);
		reader->file = reader->function_file;
		return error;
	}
	if (strcmp(key, "cfni") == 0) {
		reader->inlined =
			reader->reading->detail.lines ? profile_name(reader->profile, value) : 0;
		return NULL;
	}
	// Recursion levels and basic blocks, from --mangle-names=no and --dump-bbs=yes.
	if (text_matches_any("rec,bb,ln", key))
		return NULL;
	return input_fault(reader->input, "%.40s= is not part of the Callgrind format", key);
}
