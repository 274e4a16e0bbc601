#include "count/arguments.h"

#include "base/names.h"
#include "symbols/parameter_globals.h"
#include "symbols/parameters.h"

#include <pthread.h>
#include <string.h>

_Static_assert(MOST_BORDERS == MOST_SPLIT_BORDERS, "a rule holds a split's borders");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct names meaning_keys;
static reader_list meanings; // Their recipes are not used: each parameter has its own.

// An argument by position, which has yet to be compared with its function's debug information.
struct unchecked {
	const char *option;
	struct image *image;
	const struct piece *entry;
	char *function;
	struct argument_reader reader;
};

static ARRAY_OF(struct unchecked) unchecked;

// Takes the reader. Functions that agree in a meaning can share a rule.
static uint32_t intern_meaning(struct argument_reader reader)
{
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);
	fprintf(out, "%s %d", reader.name, reader.type);
	ARRAY_FOR_EACH(enumerator, reader.enumerators)
		fprintf(out, " %s=%lu", enumerator->name, enumerator->number);
	CLEANUP(free_memory) char *key = text_stream_close(&stream);
	pthread_mutex_lock(&lock);
	uint32_t number = names_add(&meaning_keys, key);
	if (number == meanings.count)
		ARRAY_ADD(meanings, reader);
	else
		argument_reader_free(&reader);
	pthread_mutex_unlock(&lock);
	return number;
}

// The program could have written the number.
static struct argument_reader meaning_of(const struct parameter *parameter)
{
	pthread_mutex_lock(&lock);
	struct argument_reader reader = parameter->meaning < meanings.count
						? meanings.items[parameter->meaning]
						: (struct argument_reader){ "?" };
	pthread_mutex_unlock(&lock);
	return reader;
}

static struct split split_of(const struct parameter *parameter, char *argument)
{
	struct split split = { NULL, argument, parameter->is_log2,
			       MIN(parameter->border_count, MOST_BORDERS) };
	memcpy(split.borders, parameter->borders, sizeof(split.borders));
	return split;
}

// Returns what is wrong, or NULL.
static const char *add_borders(struct parameter *parameter, const struct split *wanted)
{
	struct split merged = split_of(parameter, NULL);
	if (wanted->border_count && recipe_is_text(&parameter->recipe))
		return "a string has no borders";
	for (unsigned i = 0; i < wanted->border_count; i++)
		if (!split_add_border(&merged, wanted->borders[i]))
			return "that argument has too many borders";
	parameter->is_log2 |= wanted->is_log2;
	parameter->border_count = merged.border_count;
	memcpy(parameter->borders, merged.borders, sizeof(merged.borders));
	return NULL;
}

static bool comes_before(const struct parameter *a, const struct parameter *b)
{
	return b->position ? a->position && a->position < b->position
			   : a->position || a->meaning != b->meaning;
}

// Arguments by position come first, in ascending order. Returns what is wrong, or NULL.
static const char *add_parameter(struct rule *rule, const struct parameter *wanted,
				 const struct split *split)
{
	struct parameter *parameter = rule->parameters, *end = parameter + rule->parameter_count;
	while (parameter < end && comes_before(parameter, wanted))
		parameter++;
	if (parameter == end || parameter->position != wanted->position) {
		if (rule->parameter_count == MOST_PARAMETERS)
			return "it is split by too many arguments";
		memmove(parameter + 1, parameter, (end - parameter) * sizeof(*parameter));
		*parameter = *wanted;
		rule->parameter_count++;
	}
	if (meaning_of(parameter).type != meaning_of(wanted).type ||
	    memcmp(&parameter->recipe, &wanted->recipe, sizeof(wanted->recipe)) != 0)
		return "an earlier option reads that argument in another way";
	return add_borders(parameter, split);
}

static void check_later(const char *option, struct image *image, const struct piece *entry,
			const char *function, const char *argument)
{
	struct argument_reader reader = { format_text("%s", argument), .is_by_position = true };
	pthread_mutex_lock(&lock);
	ARRAY_ADD(unchecked, { option, image, entry, format_text("%s", function), reader });
	pthread_mutex_unlock(&lock);
}

bool arguments_check_next(void)
{
	static size_t checked;
	// The caller may be about to end the run, so it waits for a check that another has begun.
	static pthread_mutex_t checking = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&checking);
	pthread_mutex_lock(&lock);
	struct unchecked next =
		checked < unchecked.count ? unchecked.items[checked++] : (struct unchecked){ 0 };
	pthread_mutex_unlock(&lock);
	if (next.option)
		parameters_warn_of_reader(next.option, next.image, next.entry, next.function,
					  &next.reader);
	pthread_mutex_unlock(&checking);
	free(next.function);
	argument_reader_free(&next.reader);
	return next.option;
}

void arguments_add_split(const char *option, const struct split *split, struct image *image,
			 const struct piece *entry, const char *function, struct rule *rule)
{
	bool is_this = strcmp(split->argument, "this") == 0;
	reader_list readers = { 0 };
	struct error *error = NULL;
	if (is_this)
		ARRAY_ADD(readers, parameters_this_by_position(image, entry));
	else
		error = parameters_find(image, entry, split->argument, &readers);
	if (error) {
		parameters_warn(option, "does not apply to %s: %s", function, error_text(error));
		error_free(error);
		return;
	}
	struct argument_reader reader = readers.items[0];
	free(readers.items);
	if (reader.is_by_position)
		check_later(option, image, entry, function, reader.name);
	else
		parameters_warn_of_reader(option, image, entry, function, &reader);
	struct parameter wanted = { reader.recipe,
				    .position = is_this ? 1 : argument_position(reader.name) };
	wanted.meaning = intern_meaning(reader);
	const char *problem = add_parameter(rule, &wanted, split);
	if (problem)
		parameters_warn(option, "does not fully apply to %s: %s", function, problem);
}

static char *global_at(const struct namer *namer, uint64_t address)
{
	for (uint32_t object = namer->session->count.objects; object-- > 1;) {
		char *name = globals_name(namer->images[object],
					  session_link_address(namer->session, object, address));
		if (name)
			return name;
	}
	return NULL;
}

// An argument by position is spelled in ASCII alone.
static void put_ascii(FILE *out, const struct value *text)
{
	fputc('"', out);
	for (size_t i = 0; i < text->length; i++)
		fprintf(out, text->text[i] >= ' ' && text->text[i] <= '~' ? "%c" : "\\x%02x",
			(unsigned char)text->text[i]);
	fputc('"', out);
}

static void put_exact(FILE *out, const struct namer *namer, const struct parameter *parameter,
		      struct value value)
{
	CLEANUP(free_memory)
	char *global = value.type == TYPE_POINTER && !parameter->position
			       ? global_at(namer, value.number)
			       : NULL;
	if (global)
		value = (struct value){ TYPE_POINTER, value.number, global, strlen(global) };
	CLEANUP(free_memory) char *text = value_spell(&value);
	if (value.type == TYPE_TEXT && parameter->position)
		put_ascii(out, &value);
	else
		fputs(text, out);
}

void arguments_put_value(FILE *out, const struct namer *namer, const struct parameter *parameter,
			 const struct argument_value *value)
{
	struct argument_reader reader = meaning_of(parameter);
	CLEANUP(free_memory)
	char *label = parameter->position ? format_text("p%u", parameter->position)
					  : split_label(reader.name);
	if (value->kind == VALUE_BUCKET) {
		struct split split = split_of(parameter, label);
		split_put_bucket(out, &split, reader.type, value->number);
		return;
	}
	fprintf(out, "%s=", label);
	uint64_t number = reader.type == TYPE_TEXT ? value->length : (uint64_t)value->number;
	if (value->kind == VALUE_OTHER)
		fputs("other", out);
	else
		put_exact(out, namer, parameter,
			  argument_reader_value(&reader, value->kind == VALUE_EXACT, number,
						value->text));
}
