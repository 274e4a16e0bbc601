#include "launch/skip.h"

#include "base/log.h"
#include "base/text.h"
#include "counts/attribute.h"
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

static bool note(struct outcome **outcomes, const text_list *patterns, size_t index,
		 const char *name, bool matches)
{
	const char *pattern = patterns->items[index];
	pthread_mutex_lock(&lock);
	*outcomes = *outcomes ?: allocate(patterns->count, sizeof(**outcomes));
	struct outcome *outcome = &(*outcomes)[index];
	outcome->matched |= matches;
	if (!outcome->matched)
		note_miss(outcome, pattern, name, strlen(pattern) / 3 + 1);
	pthread_mutex_unlock(&lock);
	return matches;
}

bool skip_function(const struct count_config *config, const char *symbol)
{
	CLEANUP(free_memory) char *name = attribute_symbol_name(symbol, config->demangle);
	CLEANUP(free_memory) char *unversioned = copy_bytes(name, strcspn(name, "@"));
	CLEANUP(free_memory) char *bare = demangle_drop_parameters(unversioned);
	bool skipped = false;
	for (size_t i = 0; i < config->skipped_functions.count; i++) {
		const char *pattern = config->skipped_functions.items[i];
		bool matches = text_matches(pattern, name) || text_matches(pattern, unversioned) ||
			       (bare && text_matches(pattern, bare));
		skipped |= note(&function_outcomes, &config->skipped_functions, i,
				bare ?: unversioned, matches);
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

bool skip_object(const struct count_config *config, const char *path)
{
	bool skipped = false;
	for (size_t i = 0; i < config->skipped_objects.count; i++) {
		const char *wanted = config->skipped_objects.items[i];
		const char *name = strchr(wanted, '/') ? path : text_base_name(path);
		bool matches = text_matches(wanted, name) || text_matches(wanted, path) ||
			       leads_to(wanted, path);
		skipped |= note(&object_outcomes, &config->skipped_objects, i, name, matches);
	}
	return skipped;
}

static void report(const char *option, const char *kind, const text_list *patterns,
		   const struct outcome *outcomes)
{
	for (size_t i = 0; outcomes && i < patterns->count; i++)
		if (!outcomes[i].matched)
			log_warning("%s=%s matched no %s%s%s", option, patterns->items[i], kind,
				    outcomes[i].nearest ? "; the nearest is " : "",
				    outcomes[i].nearest ?: "");
}

void skip_report_unmatched(const struct count_config *config)
{
	pthread_mutex_lock(&lock);
	report("--fn-skip", "function", &config->skipped_functions, function_outcomes);
	report("--obj-skip", "object", &config->skipped_objects, object_outcomes);
	pthread_mutex_unlock(&lock);
}
