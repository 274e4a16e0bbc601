#include "symbols/parameters.h"

#include "base/argument.h"
#include "base/log.h"
#include "base/names.h"
#include "base/text.h"
#include "symbols/parameter_access.h"

#include <pthread.h>
#include <stdarg.h>
#include <string.h>

#define POINTER_SIZE sizeof(uint64_t)
#define MOST_WARNINGS 5

struct question {
	struct image *image;
	const struct piece *entry;
	const char *argument;
	void (*answer)(struct question *question, const struct signature *signature);

	reader_list *readers;
	struct error *error;
	char *doubt;
	bool has_result_pointer;
};

static bool visit_unit(Dwarf_Die *unit, uint64_t address, void *context)
{
	(void)address;
	struct question *question = context;
	CLEANUP(signature_free) struct signature signature;
	if (!signature_read(question->image, unit, question->entry, &signature))
		return false;
	question->answer(question, &signature);
	return true;
}

static bool ask(struct question *question)
{
	return image_visit_unit(question->image, question->entry->start, visit_unit, question);
}

// The index counts from 0, among the arguments that are integers or pointers.
static struct value_path path_of_position(unsigned index, unsigned size)
{
	if (index < ARGUMENT_REGISTERS)
		return path_of_word(WORD_ARGUMENTS + index, 0);
	struct value_path path =
		path_of_word(WORD_STACK, POINTER_SIZE * (1 + index - ARGUMENT_REGISTERS));
	path_load(&path, size);
	return path;
}

static struct argument_reader reader_by_position(const char *name, unsigned index, char letter)
{
	unsigned size = letter ? POINTER_SIZE : sizeof(int32_t);
	struct argument_reader reader = { format_text("%s", name),
					  { path_of_position(index, size) },
					  .is_by_position = true };
	if (letter == 's') {
		reader.type = TYPE_TEXT;
		reader.recipe.form = FORM_C_STRING;
		reader.recipe.length = path_of_word(WORD_ZERO, VALUE_TEXT_SIZE);
	} else {
		reader.type = letter == 'p' ? TYPE_POINTER : TYPE_SIGNED;
		reader.recipe.form = FORM_NUMBER;
		reader.recipe.bits = 8 * size;
		reader.recipe.is_signed = true;
	}
	return reader;
}

static void note_result_pointer(struct question *question, const struct signature *signature)
{
	question->has_result_pointer = signature->has_result_pointer;
}

struct argument_reader parameters_this_by_position(struct image *image, const struct piece *entry)
{
	struct question question = { image, entry, .answer = note_result_pointer };
	ask(&question);
	return reader_by_position("this", question.has_result_pointer, 'p');
}

// `name` is where the parameter's name begins in the argument, after any cast to text.
static struct error *add_reader(reader_list *readers, const struct signature_entry *parameter,
				const char *argument, const char *name)
{
	struct argument_reader reader = { format_text("%s", argument) };
	struct error *error = access_compile(parameter, name + strlen(parameter->name),
					     name != argument, &reader);
	if (error)
		argument_reader_free(&reader);
	else
		ARRAY_ADD(*readers, reader);
	return error;
}

static struct error *missing_parameter(const struct signature *signature, const char *name)
{
	struct text_stream list;
	FILE *out = text_stream_open(&list);
	ARRAY_FOR_EACH(entry, signature->entries)
		if (*entry->name && !argument_is_result(entry->name))
			fprintf(out, ", %s", entry->name);
	CLEANUP(free_memory) char *names = text_stream_close(&list);
	if (argument_is_result(name))
		return error_new("it returns nothing");
	return error_new("it has no parameter %s; it has %s", name,
			 *names ? names + strlen(", ") : "none");
}

static void add_named(struct question *question, const struct signature *signature)
{
	const char *start = text_after(question->argument, ARGUMENT_AS_TEXT) ?: question->argument;
	CLEANUP(free_memory) char *name = copy_bytes(start, argument_name_length(start));
	ARRAY_FOR_EACH(entry, signature->entries) {
		if (strcmp(entry->name, name) == 0) {
			question->error =
				add_reader(question->readers, entry, question->argument, start);
			return;
		}
	}
	question->error = missing_parameter(signature, name);
}

static void add_all(struct question *question, const struct signature *signature)
{
	ARRAY_FOR_EACH(entry, signature->entries)
		if (*entry->name && !question->error)
			question->error =
				add_reader(question->readers, entry, entry->name, entry->name);
}

struct error *parameters_find(struct image *image, const struct piece *entry, const char *argument,
			      reader_list *readers)
{
	if (argument && argument_position(argument)) {
		ARRAY_ADD(*readers, reader_by_position(argument, argument_position(argument) - 1,
						       argument_letter(argument)));
		return NULL;
	}
	struct question question = { image, entry, argument, argument ? add_named : add_all,
				     .readers = readers };
	if (ask(&question))
		return question.error;
	if (!argument || strcmp(argument, "this") != 0)
		return error_new("it has no debug information; build it with -g, or name arguments "
				 "by position, as in 1, 2l, 1p or 3s");
	ARRAY_ADD(*readers, reader_by_position(argument, 0, 'p'));
	return NULL;
}

static bool is_passed_at(const struct signature_entry *entry, const struct value_path *position)
{
	for (const struct storage_part *part = entry->storage.parts;
	     part < entry->storage.parts + entry->storage.count; part++) {
		int64_t offset =
			part->path.load_count ? part->path.offsets[0] : (int64_t)part->path.addend;
		uint64_t distance = position->offsets[0] - offset;
		Dwarf_Die type = entry->type;
		if (part->path.word == position->word &&
		    (position->word != WORD_STACK ||
		     distance < (part->path.load_count ? 1 : type_size(&type))))
			return true;
	}
	return false;
}

static bool suits_letter(Dwarf_Die type, char letter)
{
	Dwarf_Die target;
	if (letter == 's')
		return type_is_address(&type) &&
		       (!type_of(&type, &target) || type_size(&target) == 1);
	if (type_is_address(&type))
		return letter != 0;
	return letter != 'p' && !type_is_class(&type) && !type_is_real(&type) &&
	       (letter ? type_size(&type) == POINTER_SIZE : type_size(&type) < POINTER_SIZE);
}

static void find_doubt(struct question *question, const struct signature *signature)
{
	unsigned position = argument_position(question->argument);
	unsigned index = position ? position - 1 : signature->has_result_pointer;
	struct value_path path = path_of_position(index, POINTER_SIZE);
	bool is_complete = !signature->is_variadic;
	ARRAY_FOR_EACH(entry, signature->entries) {
		is_complete &= entry->storage.count || argument_is_result(entry->name);
		if (!is_passed_at(entry, &path))
			continue;
		if (!suits_letter(entry->type,
				  argument_letter(position ? question->argument : "1p")))
			question->doubt =
				format_text("that argument is the parameter %s, which has another "
					    "type; name it to read it as that",
					    *entry->name ? entry->name : "without a name");
		return;
	}
	if (!index && signature->has_result_pointer)
		question->doubt = format_text("that argument is the hidden address of its result");
	else if (is_complete)
		question->doubt = format_text("it has no such argument");
}

void parameters_warn(const char *option, const char *format, ...)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct names options, warnings;
	static ARRAY_OF(unsigned) counts;
	struct text_stream stream;
	va_list arguments;
	va_start(arguments, format);
	fprintf(text_stream_open(&stream), "%s ", option);
	vfprintf(stream.file, format, arguments);
	va_end(arguments);
	CLEANUP(free_memory) char *warning = text_stream_close(&stream);

	pthread_mutex_lock(&lock);
	uint32_t index = names_add(&options, option);
	ARRAY_EXTEND(counts, index + 1, 0);
	if (counts.items[index] <= MOST_WARNINGS && !names_contain(&warnings, warning)) {
		names_add(&warnings, warning);
		if (counts.items[index]++ < MOST_WARNINGS)
			log_warning("%s", warning);
		else
			log_warning("%s has more such problems, which are not shown", option);
	}
	pthread_mutex_unlock(&lock);
}

void parameters_warn_of_reader(const char *option, struct image *image, const struct piece *entry,
			       const char *function, const struct argument_reader *reader)
{
	struct question question = { image, entry, reader->name, find_doubt };
	if (reader->problem)
		parameters_warn(option, "has no value for %s: %s %s", function, reader->name,
				reader->problem);
	else if (reader->is_by_position && ask(&question) && question.doubt)
		parameters_warn(option, "may misread %s: %s", function, question.doubt);
	free(question.doubt);
}

void argument_reader_free(struct argument_reader *reader)
{
	ARRAY_FOR_EACH(enumerator, reader->enumerators)
		free(enumerator->name);
	free(reader->enumerators.items);
	free(reader->name);
}

struct value argument_reader_value(const struct argument_reader *reader, bool is_readable,
				   uint64_t number, const char *text)
{
	if (!is_readable)
		return (struct value){ reader->type == TYPE_REMOVED ? TYPE_REMOVED
								    : TYPE_UNREADABLE };
	if (reader->type == TYPE_TEXT)
		return (struct value){ TYPE_TEXT, 0, text, MIN(number, VALUE_TEXT_SIZE) };
	ARRAY_FOR_EACH(enumerator, reader->enumerators)
		if (enumerator->number == number)
			return (struct value){ TYPE_ENUMERATOR, number, enumerator->name,
					       strlen(enumerator->name) };
	return (struct value){ reader->type, number };
}
