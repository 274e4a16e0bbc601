#include "count/choices.h"

#include "base/log.h"
#include "base/text.h"
#include "count/scope_name.h"
#include "symbols/pattern.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pattern *function_patterns, *object_patterns; // One for each option.

static ARRAY_OF(char *) added_objects;

// `count` is the number of patterns, which are made when they are first needed.
static bool note(struct pattern **patterns, size_t count, size_t index, const char *text,
		 const char *name, bool matches)
{
	pthread_mutex_lock(&lock);
	*patterns = *patterns ?: allocate(count, sizeof(**patterns));
	(*patterns)[index].text = text;
	pattern_note(&(*patterns)[index], name, matches);
	pthread_mutex_unlock(&lock);
	return matches;
}

struct rule choices_default_rule(const struct count_config *config)
{
	return (struct rule){ .callers = config->callers, .levels = config->levels };
}

// Returns false if there is no room.
static bool add_border(struct parameter *parameter, int64_t border)
{
	size_t at = 0;
	while (at < parameter->border_count && parameter->borders[at] < border)
		at++;
	if (at < parameter->border_count && parameter->borders[at] == border)
		return true;
	if (parameter->border_count == MOST_BORDERS)
		return false;
	memmove(&parameter->borders[at + 1], &parameter->borders[at],
		(parameter->border_count++ - at) * sizeof(border));
	parameter->borders[at] = border;
	return true;
}

// Keeps the parameters in ascending order. Returns what is wrong, or NULL.
static const char *add_parameter(struct rule *rule, const struct parameter *wanted, unsigned index)
{
	struct parameter *parameter = rule->parameters, *end = parameter + rule->parameter_count;
	while (parameter < end && parameter->number < wanted->number)
		parameter++;
	if (parameter == end || parameter->number != wanted->number) {
		if (rule->parameter_count == MOST_PARAMETERS)
			return "it is split by too many arguments";
		memmove(parameter + 1, parameter, (end - parameter) * sizeof(*parameter));
		*parameter = (struct parameter){ wanted->number, index, wanted->type };
		rule->parameter_count++;
	}
	if (parameter->type != wanted->type || parameter->index != index)
		return "an earlier option reads that argument in another way";
	for (unsigned i = 0; i < wanted->border_count; i++)
		if (!add_border(parameter, wanted->borders[i]))
			return "that argument has too many borders";
	return NULL;
}

bool choices_apply(const struct count_config *config, struct image *image,
		   const struct piece *entry, struct rule *rule)
{
	CLEANUP(free_memory) char *name = name_of_symbol(entry->name, config->demangle);
	bool skipped = false;
	ARRAY_FOR_EACH(choice, config->choices) {
		if (!note(&function_patterns, config->choices.count, choice - config->choices.items,
			  choice->pattern, name, pattern_matches(choice->pattern, name)))
			continue;
		const char *problem = NULL;
		switch (choice->kind) {
		case CHOICE_SKIP:
			skipped = true;
			break;
		case CHOICE_TRIGGER:
			rule->triggers |= choice->number;
			break;
		case CHOICE_CALLERS:
			rule->callers = choice->number;
			break;
		case CHOICE_LEVELS:
			rule->levels = choice->number;
			break;
		case CHOICE_PARAMETER:
			problem = add_parameter(
				rule, &choice->parameter,
				choice->is_this ? image_has_result_pointer(image, entry->start)
						: choice->parameter.index);
		}
		if (problem)
			log_warning("%s does not fully apply to %s: %s", choice->option, name,
				    problem);
	}
	return skipped;
}

// The wanted path may be a link, or name one in the object's own directory, as libz.so.1 does.
static bool leads_to(const char *wanted, const char *path)
{
	int directory_length = strchr(wanted, '/') ? 0 : (int)(text_base_name(path) - path);
	CLEANUP(free_memory) char *whole = format_text("%.*s%s", directory_length, path, wanted);
	CLEANUP(free_memory) char *real = realpath(whole, NULL);
	return real && strcmp(real, path) == 0;
}

static bool names_object(const char *wanted, const char *path)
{
	return text_matches(wanted, path) || text_matches(wanted, text_base_name(path)) ||
	       leads_to(wanted, path);
}

bool choices_skip_object(const struct count_config *config, const char *path)
{
	bool skipped = false;
	for (size_t i = 0; i < config->skipped_objects.count; i++) {
		const char *wanted = config->skipped_objects.items[i];
		skipped |= note(&object_patterns, config->skipped_objects.count, i, wanted,
				strchr(wanted, '/') ? path : text_base_name(path),
				names_object(wanted, path));
	}
	pthread_mutex_lock(&lock);
	ARRAY_FOR_EACH(wanted, added_objects)
		skipped |= names_object(*wanted, path);
	pthread_mutex_unlock(&lock);
	return skipped;
}

void choices_add_object(const char *wanted)
{
	pthread_mutex_lock(&lock);
	ARRAY_ADD(added_objects, format_text("%s", wanted));
	pthread_mutex_unlock(&lock);
}

void choices_report_unmatched(const struct count_config *config)
{
	pthread_mutex_lock(&lock);
	for (size_t i = 0; function_patterns && i < config->choices.count; i++)
		pattern_finish_as(&function_patterns[i], config->choices.items[i].option,
				  "function");
	for (size_t i = 0; object_patterns && i < config->skipped_objects.count; i++) {
		CLEANUP(free_memory)
		char *given = format_text("--obj-skip=%s", config->skipped_objects.items[i]);
		pattern_finish_as(&object_patterns[i], given, "object");
	}
	pthread_mutex_unlock(&lock);
}
