#include "profile/code_pattern.h"

#include "base/text.h"
#include "profile/function_name.h"
#include "profile/matching.h"
#include "profile/name_match.h"
#include "symbols/suffix.h"

#include <string.h>

static char *without_context(const char *pattern)
{
	bool is_nested;
	size_t length = function_name_base(pattern, &is_nested);
	return copy_bytes(pattern, MIN(length, (size_t)(function_name_buckets(pattern) - pattern)));
}

// A pattern such as "*add*" is not meant for the digits of an address.
static bool matches_nameless(const char *pattern, const char *name, const char *object)
{
	if (text_after(pattern, "0x") || strcmp(pattern, UNNAMED_FUNCTIONS) == 0)
		return name_matches(pattern, name);
	CLEANUP(free_memory)
	char *label = strstr(pattern, "+0x") ? name_by_offset(name, object) : NULL;
	return label && text_matches(pattern, label);
}

// The lower it is, the more the symbol stands for the whole function.
static int clone_rank(const char *symbol, size_t *length)
{
	bool is_clone = false;
	*length = symbol_length_without_suffixes(symbol, &is_clone);
	return is_clone + (strstr(symbol + *length, ".part.") != NULL);
}

// A clone may call its function, or be called by it. If both matched, a toggle would flip twice.
static bool stands_for_function(const struct image *image, const char *symbol)
{
	size_t length, other_length;
	int rank = clone_rank(symbol, &length);
	if (!rank)
		return true;
	ARRAY_FOR_EACH(other, image_functions(image)->pieces)
		if (other->kind == PIECE_FUNCTION && other->name &&
		    strncmp(other->name, symbol, length) == 0 &&
		    clone_rank(other->name, &other_length) < rank && other_length == length)
			return false;
	return true;
}

static bool names_clone(const char *pattern)
{
	bool is_clone = strstr(pattern, "[clone .");
	symbol_length_without_suffixes(pattern, &is_clone);
	return is_clone;
}

bool code_pattern_matches(const char *pattern, const char *name, const struct image *image,
			  const struct piece *entry)
{
	bool is_nameless = entry && !entry->name;
	if (!is_nameless && pattern_matches(pattern, name))
		return true;
	CLEANUP(free_memory) char *function = without_context(pattern);
	if (is_nameless)
		return matches_nameless(function, name, image_path(image));
	return name_matches(function, name) &&
	       (!entry || names_clone(function) || stands_for_function(image, entry->name));
}

bool code_pattern_try(struct pattern *pattern, const char *name, const char *object)
{
	CLEANUP(free_memory) char *function = without_context(pattern->text);
	CLEANUP(free_memory) char *plain = function_name_plain(function);
	return pattern_note(pattern, name,
			    pattern_matches(pattern->text, name) ||
				    (function_name_is_address(name)
					     ? matches_nameless(function, name, object)
					     : name_matches(plain, name)));
}
