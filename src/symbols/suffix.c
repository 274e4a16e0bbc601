#include "symbols/suffix.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"

enum suffix_kind {
	SUFFIX_UNKNOWN,
	SUFFIX_RENAMED, // The function itself.
	SUFFIX_CLONE,	// A copy of the function, or a part that it calls.
	SUFFIX_MOVED,	// A part that it jumps to.
	// The same, but with a word that also ends ordinary names, such as Go's "cache.warm".
	SUFFIX_PERHAPS_MOVED,
};

static const struct {
	const char *word;
	enum suffix_kind kind;
} suffixes[] = {
	{ "lto_priv", SUFFIX_RENAMED },	  { "localalias", SUFFIX_RENAMED },
	{ "llvm", SUFFIX_RENAMED },	  { "__uniq", SUFFIX_RENAMED },
	{ "isra", SUFFIX_CLONE },	  { "constprop", SUFFIX_CLONE },
	{ "part", SUFFIX_CLONE },	  { "clone", SUFFIX_CLONE },
	{ "specialized", SUFFIX_CLONE },  { "argprom", SUFFIX_CLONE },
	{ "argelim", SUFFIX_CLONE },	  { "cold", SUFFIX_MOVED },
	{ "__part", SUFFIX_MOVED },	  { "eh", SUFFIX_PERHAPS_MOVED },
	{ "warm", SUFFIX_PERHAPS_MOVED },
};

// Moves *dot past a known word, and past any numbers that follow.
static enum suffix_kind read_suffix(const char **dot, enum suffix_kind last_known)
{
	enum suffix_kind kind = SUFFIX_UNKNOWN;
	size_t length = strcspn(*dot + 1, ".@");
	for (size_t i = 0; i < COUNT_OF(suffixes); i++)
		if (strncmp(*dot + 1, suffixes[i].word, length) == 0 && !suffixes[i].word[length] &&
		    suffixes[i].kind <= last_known)
			kind = suffixes[i].kind;
	if (kind != SUFFIX_UNKNOWN)
		*dot += 1 + length;
	while (**dot == '.' && isdigit((unsigned char)(*dot)[1]))
		*dot += 1 + strspn(*dot + 1, DIGITS);
	return kind;
}

size_t suffixes_length(const char *dot)
{
	const char *end = dot;
	for (const char *start = NULL; *end == '.' && end != start;) {
		start = end;
		read_suffix(&end, SUFFIX_MOVED);
	}
	return !*end || *end == '@' ? end - dot : 0;
}

size_t symbol_length_without_suffixes(const char *symbol, bool *is_clone)
{
	size_t length = strlen(symbol);
	for (const char *dot = symbol; *dot && (dot = strchr(dot + 1, '.'));) {
		const char *end = dot;
		enum suffix_kind kind = read_suffix(&end, SUFFIX_MOVED);
		*is_clone |= kind >= SUFFIX_CLONE;
		if (kind != SUFFIX_UNKNOWN)
			length = MIN(length, (size_t)(dot - symbol));
	}
	return length;
}

// Drops the suffix if it comes last, with whatever follows it up to the end.
static size_t length_without(const char *symbol, size_t length, const char *suffix)
{
	const char *last_dot = memrchr(symbol, '.', length);
	size_t end = last_dot ? last_dot + 1 - symbol : 0, size = strlen(suffix);
	return end >= size && memcmp(symbol + end - size, suffix, size) == 0 ? end - size : length;
}

size_t symbol_length_for_llvm(const char *symbol)
{
	return length_without(symbol, length_without(symbol, strlen(symbol), ".llvm."), ".part.");
}

// Every symbol of a program comes here before it starts, so only the last word is looked at.
size_t symbol_length_of_owner(const char *symbol)
{
	const char *end = symbol + strlen(symbol);
	while (end > symbol && (end[-1] == '.' || (end[-1] >= '0' && end[-1] <= '9')))
		end--;
	size_t reach = MIN((size_t)(end - symbol), sizeof(".__part"));
	const char *dot = memrchr(end - reach, '.', reach), *after = dot;
	return dot && read_suffix(&after, SUFFIX_PERHAPS_MOVED) >= SUFFIX_MOVED && !*after
		       ? dot - symbol
		       : 0;
}
