#include "profile/pattern.h"

#include "base/log.h"
#include "base/text.h"
#include "profile/function_name.h"
#include "symbols/demangle.h"

#include <string.h>

#define NEAR_MISSES 3
#define LONGEST_COMPARED 200

static bool matches_with_or_without_type(const char *pattern, const char *name, size_t type_length)
{
	return text_matches(pattern, name) ||
	       (type_length && text_matches(pattern, name + type_length));
}

bool pattern_matches_function(const char *pattern, const char *name)
{
	if (text_matches(pattern, name))
		return true;
	CLEANUP(free_memory) char *whole = copy_bytes(name, function_name_buckets(name) - name);
	CLEANUP(free_memory) char *plain = function_name_plain(whole);
	CLEANUP(free_memory) char *bare = demangle_drop_parameters(plain);
	size_t type_length = function_name_after_return_type(plain) - plain;
	return text_matches(pattern, whole) ||
	       matches_with_or_without_type(pattern, plain, type_length) ||
	       (bare &&
		matches_with_or_without_type(pattern, bare, MIN(type_length, strlen(bare))));
}

struct miss {
	size_t distance;
	char *name;
};

static int nearest_first(const void *left, const void *right)
{
	const struct miss *a = left, *b = right;
	return ORDER(a->distance, b->distance)
		       ?: ORDER(strlen(a->name), strlen(b->name)) ?: strcmp(a->name, b->name);
}

// A name that holds the word, perhaps in a namespace, is as near as one with a wrong letter.
static size_t distance_to(const char *word, const char *name)
{
	size_t allowed = strlen(word) / 3 + 1;
	if (strcasestr(name, word))
		return 1;
	if (strlen(name) > strlen(word) + allowed)
		return SIZE_MAX;
	size_t distance = text_distance(word, name);
	return distance <= allowed ? distance : SIZE_MAX;
}

void pattern_warn_unmatched(const char *option, const char *pattern, const text_list *names)
{
	const char *start = pattern + strspn(pattern, "*");
	CLEANUP(free_memory)
	char *word = copy_bytes(start, MIN(strcspn(start, "*("), LONGEST_COMPARED));
	ARRAY_OF(struct miss) misses = { 0 };
	ARRAY_FOR_EACH(name, *names) {
		CLEANUP(free_memory)
		char *bare = demangle_drop_parameters(*name) ?: format_text("%s", *name);
		size_t distance = distance_to(word, bare);
		if (distance != SIZE_MAX)
			ARRAY_ADD(misses, { distance, take(bare) });
	}
	ARRAY_SORT(misses, nearest_first);

	struct text_stream stream;
	FILE *list = text_stream_open(&stream);
	for (size_t i = 0, listed = 0; i < misses.count && listed < NEAR_MISSES; i++)
		if (!i || strcmp(misses.items[i].name, misses.items[i - 1].name) != 0)
			fprintf(list, "%s%.*s", listed++ ? ", " : "; nearest: ", LONGEST_COMPARED,
				misses.items[i].name);
	CLEANUP(free_memory) char *nearest = text_stream_close(&stream);
	log_warning("--%s=%s matched nothing%s", option, pattern, nearest);
	ARRAY_FOR_EACH(miss, misses)
		free(miss->name);
	free(misses.items);
}
