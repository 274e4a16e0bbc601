#include "launch/choices.h"

#include "base/log.h"
#include "base/text.h"
#include "counts/scope_name.h"
#include "symbols/demangle.h"

#include <pthread.h>
#include <string.h>

// What a pattern has met so far.
struct outcome {
	bool matched;
	char *nearest;
	size_t distance;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct outcome *function_outcomes, *object_outcomes; // For each pattern.

static ARRAY_OF(char *) added_objects;

static void note_miss(struct outcome *outcome, const char *pattern, const char *name,
		      size_t allowed)
{
	size_t length = strlen(name);
	if (length > strlen(pattern) + allowed || length + allowed < strlen(pattern))
		return;
	size_t distance = text_distance(pattern, name);
	if (distance > allowed || (outcome->nearest && distance >= outcome->distance))
		return;
	free(outcome->nearest);
	*outcome = (struct outcome){ false, format_text("%s", name), distance };
}

// `count` is the number of outcomes, which are made when they are first needed.
static bool note(struct outcome **outcomes, size_t count, size_t index, const char *pattern,
		 const char *name, bool matches)
{
	pthread_mutex_lock(&lock);
	*outcomes = *outcomes ?: allocate(count, sizeof(**outcomes));
	struct outcome *outcome = &(*outcomes)[index];
	outcome->matched |= matches;
	if (!outcome->matched)
		note_miss(outcome, pattern, name, strlen(pattern) / 3 + 1);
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
static const char *add_parameter(struct rule *rule, const struct parameter *wanted, unsigned place)
{
	struct parameter *parameter = rule->parameters, *end = parameter + rule->parameter_count;
	while (parameter < end && parameter->number < wanted->number)
		parameter++;
	if (parameter == end || parameter->number != wanted->number) {
		if (rule->parameter_count == MOST_PARAMETERS)
			return "it is split by too many arguments";
		memmove(parameter + 1, parameter, (end - parameter) * sizeof(*parameter));
		*parameter = (struct parameter){ wanted->number, place, wanted->type };
		rule->parameter_count++;
	}
	if (parameter->type != wanted->type || parameter->place != place)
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
	CLEANUP(free_memory) char *unversioned = copy_bytes(name, strcspn(name, "@"));
	CLEANUP(free_memory) char *bare = demangle_drop_parameters(unversioned);
	bool skipped = false;
	ARRAY_FOR_EACH(choice, config->choices) {
		bool matches = text_matches(choice->pattern, name) ||
			       text_matches(choice->pattern, unversioned) ||
			       (bare && text_matches(choice->pattern, bare));
		if (!note(&function_outcomes, config->choices.count, choice - config->choices.items,
			  choice->pattern, bare ?: unversioned, matches))
			continue;
		const char *problem = NULL;
		switch (choice->kind) {
		case CHOICE_SKIP:
			skipped = true;
			break;
		case CHOICE_HOOK:
			rule->hooks |= choice->number;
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
						: choice->parameter.place);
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
		skipped |= note(&object_outcomes, config->skipped_objects.count, i, wanted,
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

static void report(const char *prefix, const char *option, const char *kind,
		   const struct outcome *outcome)
{
	if (!outcome->matched)
		log_warning("%s%s matched no %s%s%s", prefix, option, kind,
			    outcome->nearest ? "; the nearest is " : "", outcome->nearest ?: "");
}

void choices_report_unmatched(const struct count_config *config)
{
	pthread_mutex_lock(&lock);
	for (size_t i = 0; function_outcomes && i < config->choices.count; i++)
		report("", config->choices.items[i].option, "function", &function_outcomes[i]);
	for (size_t i = 0; object_outcomes && i < config->skipped_objects.count; i++)
		report("--obj-skip=", config->skipped_objects.items[i], "object",
		       &object_outcomes[i]);
	pthread_mutex_unlock(&lock);
}
