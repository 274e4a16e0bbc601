#include "profile/name_match.h"

#include "base/text.h"
#include "profile/function_name.h"
#include "profile/matching.h"
#include "profile/short_name.h"

#include <ctype.h>
#include <string.h>

static char *without_values(const char *name)
{
	return copy_bytes(name, function_name_buckets(name) - name);
}

static char *without_return_type(const char *name)
{
	return format_text("%s", function_name_after_return_type(name));
}

// Each of these is applied to a name or not, in this order.
static char *(*const edits[])(const char *name) = {
	text_printable,
	without_values,
	function_name_plain,
	short_name_without_version,
	without_return_type,
	short_name_everyday,
	short_name_without_signature,
};

static bool matches_edited(const char *pattern, const char *name, size_t first_edit)
{
	if (pattern_matches(pattern, name))
		return true;
	for (size_t i = first_edit; i < COUNT_OF(edits); i++) {
		CLEANUP(free_memory) char *edited = edits[i](name);
		if (strcmp(edited, name) != 0 && matches_edited(pattern, edited, i + 1))
			return true;
	}
	return false;
}

// No edit adds a word, apart from spelling out a byte. So this rules out most names quickly.
static bool has_each_word(const char *pattern, const char *name)
{
	size_t name_length = strlen(name);
	for (const char *c = pattern; *c && *c != '\\';) {
		const char *word = c;
		while (isalnum((unsigned char)*c) || *c == '_')
			c++;
		if (c == word)
			c++;
		else if (!memmem(name, name_length, word, c - word))
			return false;
	}
	return true;
}

static char *with_stars_for_dots(const char *pattern)
{
	char *copy = format_text("%s", pattern), *kept = copy;
	for (const char *c = pattern; *c;) {
		const char *after_dots = text_after(c, "...");
		*kept++ = *(after_dots ? "*" : c);
		c = after_dots ?: c + 1;
	}
	*kept = 0;
	return copy;
}

bool name_matches(const char *pattern, const char *name)
{
	if (pattern_matches(pattern, name))
		return true;
	if (function_name_is_address(name) && strcmp(pattern, UNNAMED_FUNCTIONS) == 0)
		return true;
	if (!has_each_word(pattern, name))
		return false;
	CLEANUP(free_memory) char *widened = with_stars_for_dots(pattern);
	return matches_edited(widened, name, 0);
}

char *name_by_offset(const char *name, const char *object)
{
	if (!function_name_is_address(name) || !object || strcmp(object, UNKNOWN_NAME) == 0)
		return NULL;
	return format_text("%s+0x%llx", text_base_name(object), strtoull(name, NULL, 16));
}

bool name_try(struct pattern *pattern, const char *name, const char *object)
{
	// Without the sign, "lib*" would take every such function of the library.
	CLEANUP(free_memory)
	char *label = strchr(pattern->text, '+') ? name_by_offset(name, object) : NULL;
	if (name_matches(pattern->text, name) || (label && text_matches(pattern->text, label)))
		return pattern_note(pattern, name, true);
	if (pattern->has_matched)
		return false;
	CLEANUP(free_memory) char *whole = without_values(name);
	CLEANUP(free_memory) char *plain = function_name_plain(whole);
	return pattern_note(pattern, function_name_after_return_type(plain), false);
}

bool object_try(struct pattern *pattern, const char *path)
{
	return name_try(pattern, strchr(pattern->text, '/') ? path : text_base_name(path), NULL);
}

void object_pattern_finish(struct pattern *pattern)
{
	CLEANUP(free_memory) char *given = format_text("--hide-object=%s", pattern->text);
	pattern_finish_as(pattern, given, "object");
}
