#include "symbols/pattern.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "symbols/demangle.h"

#include <string.h>

static char *bare_name(const char *name)
{
	CLEANUP(free_memory) char *unversioned = copy_bytes(name, strcspn(name, "@"));
	return demangle_drop_parameters(unversioned) ?: take(unversioned);
}

// GCC tags a function that returns an std::string, though its source shows no such thing.
static const char *drop_abi_tag(char *bare)
{
	char *tag = text_ends_with(bare, "]") ? strrchr(bare, '[') : NULL;
	if (tag && text_after(tag, "[abi:"))
		*tag = 0;
	return bare;
}

bool pattern_matches(const char *pattern, const char *name)
{
	if (text_matches(pattern, name))
		return true;
	if (!strpbrk(name, "(@"))
		return false;
	CLEANUP(free_memory) char *unversioned = copy_bytes(name, strcspn(name, "@"));
	CLEANUP(free_memory) char *bare = bare_name(name);
	return text_matches(pattern, unversioned) || text_matches(pattern, bare) ||
	       text_matches(pattern, drop_abi_tag(bare));
}

static void note_miss(struct pattern *pattern, const char *name)
{
	CLEANUP(free_memory) char *bare = bare_name(name);
	size_t wanted = strlen(pattern->text), length = strlen(bare), allowed = wanted / 3 + 1;
	bool is_far = length > wanted + allowed || length + allowed < wanted;
	size_t distance = is_far ? SIZE_MAX : text_distance(pattern->text, bare);
	if (distance > allowed && !strstr(bare, pattern->text))
		return;
	distance = MIN(distance, length);

	size_t place = 0, last = PATTERN_NEAR_MISSES - 1;
	for (; place <= last && pattern->near_misses[place].name &&
	       pattern->near_misses[place].distance <= distance;
	     place++)
		if (strcmp(pattern->near_misses[place].name, bare) == 0)
			return;
	if (place > last)
		return;
	free(pattern->near_misses[last].name);
	memmove(&pattern->near_misses[place + 1], &pattern->near_misses[place],
		(last - place) * sizeof(*pattern->near_misses));
	pattern->near_misses[place].name = take(bare);
	pattern->near_misses[place].distance = distance;
}

bool pattern_note(struct pattern *pattern, const char *name, bool matches)
{
	pattern->has_matched |= matches;
	if (!pattern->has_matched)
		note_miss(pattern, name);
	return matches;
}

bool pattern_try(struct pattern *pattern, const char *name)
{
	return pattern_note(pattern, name, pattern_matches(pattern->text, name));
}

void pattern_finish_as(struct pattern *pattern, const char *given, const char *kind)
{
	struct text_stream list;
	FILE *out = text_stream_open(&list);
	for (size_t i = 0; i < PATTERN_NEAR_MISSES && pattern->near_misses[i].name; i++) {
		fprintf(out, "%s%s", i ? ", " : "; the nearest: ", pattern->near_misses[i].name);
		free(take(pattern->near_misses[i].name));
	}
	CLEANUP(free_memory) char *near_misses = text_stream_close(&list);
	if (!pattern->has_matched)
		log_warning("%s matched no %s%s", given, kind, near_misses);
}

void pattern_finish(struct pattern *pattern, const char *option)
{
	CLEANUP(free_memory) char *given = format_text("%s=%s", option, pattern->text);
	pattern_finish_as(pattern, given, "function");
}
