#include "profile/distinct_names.h"

#include "base/array.h"
#include "profile/function_name.h"
#include "profile/short_name.h"

#include <ctype.h>
#include <string.h>

#define DOTS "..."
#define DOTS_LENGTH 3
#define MOST_ROUNDS 4

// A name, and which of its bytes are shown. Dots stand for each run of the others.
struct abridged {
	struct shortened *name;
	char *text;
	size_t length, size; // Of the text, and of what is shown of it with its dots.
	bool *is_shown;
	ARRAY_OF(size_t) differences; // Where it differs from names that it was confused with.
};

static bool is_word(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c & 0x80;
}

// What the bytes from `from` to `to` add to the size of the abridged name.
static size_t size_of(const struct abridged *abridged, size_t from, size_t to)
{
	size_t size = 0;
	for (size_t i = from; i < MIN(to + 1, abridged->length); i++) {
		if (abridged->is_shown[i])
			size++;
		else if (!i || abridged->is_shown[i - 1])
			size += DOTS_LENGTH;
	}
	return size;
}

// Shows the character that has this byte, if there is room. Each byte is taken for a column.
static bool show(struct abridged *abridged, size_t at)
{
	if (abridged->is_shown[at])
		return true;
	size_t end = at + 1;
	while (at && (abridged->text[at] & 0xc0) == 0x80)
		at--;
	while ((abridged->text[end] & 0xc0) == 0x80)
		end++;
	size_t size = abridged->size - size_of(abridged, at, end);
	memset(abridged->is_shown + at, true, end - at);
	size += size_of(abridged, at, end);
	bool fits = size <= abridged->name->columns;
	memset(abridged->is_shown + at, fits, end - at);
	abridged->size = fits ? size : abridged->size;
	return fits;
}

// Shows up to `most` bytes of the word at that place: the rest of it first, and then its beginning.
static void show_word(struct abridged *abridged, size_t at, size_t most)
{
	const char *text = abridged->text;
	at = MIN(at, abridged->length - 1);
	size_t start = at, end = at;
	while (end - start < (most + 1) / 2 && (end == at || is_word(text[end])) &&
	       show(abridged, end))
		end++;
	while (end - start < most && start && is_word(text[start - 1]) && show(abridged, start - 1))
		start--;
	while (end - start < most && is_word(text[end]) && show(abridged, end))
		end++;
}

static size_t common_length(const char *a, const char *b)
{
	size_t length = 0;
	while (a[length] && a[length] == b[length])
		length++;
	return length;
}

// Where the function's own name begins, after its scopes.
static size_t find_own_name(const char *name)
{
	const char *own = name;
	int depth = 0;
	for (const char *c = name; *c; c = function_name_step(name, c, &depth))
		if (!depth && c[0] == ':' && c[1] == ':')
			own = c + 2;
	return own - name;
}

static char *spell(const struct abridged *abridged)
{
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);
	for (size_t i = 0; i < abridged->length; i++) {
		if (abridged->is_shown[i])
			fputc(abridged->text[i], out);
		else if (!i || abridged->is_shown[i - 1])
			fputs(DOTS, out);
	}
	return text_stream_close(&stream);
}

// The neighbours are the other names that are most like it; either may be NULL.
static void shorten_between(struct abridged *abridged, const char *before, const char *after)
{
	CLEANUP(free_memory) bool *is_shown = allocate(abridged->length, sizeof(*is_shown));
	abridged->is_shown = is_shown;
	abridged->size = DOTS_LENGTH;
	size_t share = MAX(abridged->name->columns / 3, 1);
	if (before)
		ARRAY_ADD(abridged->differences, common_length(abridged->text, before));
	if (after)
		ARRAY_ADD(abridged->differences, common_length(abridged->text, after));
	for (size_t i = abridged->differences.count; i--;)
		show_word(abridged, abridged->differences.items[i], share);
	show_word(abridged, find_own_name(abridged->text), abridged->name->columns);
	for (size_t i = 0; i < abridged->length && show(abridged, i);)
		i++;
	free(abridged->name->text);
	abridged->name->text = spell(abridged);
}

static int by_text(const void *left, const void *right)
{
	return strcmp(((const struct abridged *)left)->text,
		      ((const struct abridged *)right)->text);
}

// Sorts the names by their everyday spellings, or by the whole ones if only those differ.
static void spell_and_sort(struct abridged *alike, size_t count)
{
	for (size_t i = 0; i < count; i++)
		alike[i].text =
			short_name_everyday(function_name_after_return_type(alike[i].name->whole));
	qsort(alike, count, sizeof(*alike), by_text);
	bool are_confused = false;
	for (size_t i = 1; i < count; i++)
		are_confused |= by_text(&alike[i - 1], &alike[i]) == 0 &&
				strcmp(alike[i - 1].name->whole, alike[i].name->whole) != 0;
	for (size_t i = 0; i < count; i++) {
		if (are_confused) {
			free(alike[i].text);
			alike[i].text = format_text("%s", alike[i].name->whole);
		}
		alike[i].length = strlen(alike[i].text);
	}
	qsort(alike, count, sizeof(*alike), by_text);
}

static void tell_apart(struct abridged *alike, size_t count)
{
	spell_and_sort(alike, count);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && by_text(&alike[first], &alike[end]) == 0)
			end++;
		for (size_t i = first; i < end && end - first < count; i++)
			if (alike[i].length &&
			    columns_of(alike[i].name->whole) > alike[i].name->columns)
				shorten_between(&alike[i], first ? alike[first - 1].text : NULL,
						end < count ? alike[end].text : NULL);
	}
	for (size_t i = 0; i < count; i++)
		free(alike[i].text);
}

static int by_short_text(const void *left, const void *right)
{
	const struct abridged *a = left, *b = right;
	return strcmp(a->name->text, b->name->text);
}

// Returns whether any were alike.
static bool tell_all_apart(struct abridged *all, size_t count)
{
	bool were_alike = false;
	qsort(all, count, sizeof(*all), by_short_text);
	for (size_t first = 0, end = 0; first < count; first = end) {
		bool differ = false;
		for (; end < count && by_short_text(&all[first], &all[end]) == 0; end++)
			differ |= strcmp(all[first].name->whole, all[end].name->whole) != 0;
		if (differ)
			tell_apart(all + first, end - first);
		were_alike |= differ;
	}
	return were_alike;
}

void distinct_names_make(struct shortened *names, size_t count)
{
	CLEANUP(free_memory) struct abridged *all = allocate(count, sizeof(*all));
	for (size_t i = 0; i < count; i++)
		all[i].name = &names[i];
	// Two names may come out alike again, if each shows only how it differs from a third.
	for (int round = 0; round < MOST_ROUNDS && tell_all_apart(all, count);)
		round++;
	for (size_t i = 0; i < count; i++)
		free(all[i].differences.items);
}
