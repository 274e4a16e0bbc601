#include "count/choices.h"

#include "base/log.h"
#include "base/text.h"
#include "count/arguments.h"
#include "profile/code_pattern.h"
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

bool choices_apply(const struct count_config *config, struct image *image,
		   const struct piece *entry, struct rule *rule)
{
	CLEANUP(free_memory) char *name = name_of_function(entry, config->demangle);
	bool skipped = false;
	ARRAY_FOR_EACH(choice, config->choices) {
		if (!note(&function_patterns, config->choices.count, choice - config->choices.items,
			  choice->pattern, name,
			  code_pattern_matches(choice->pattern, name, image, entry)))
			continue;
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
		case CHOICE_ALLOCATOR:
			rule->allocator = choice->allocator;
			break;
		case CHOICE_PARAMETER:
			arguments_add_split(choice->option, &choice->split, image, entry, name,
					    rule);
		}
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
