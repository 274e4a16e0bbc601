#include "profile/short_name.h"

#include "base/memory.h"
#include "base/text.h"
#include "profile/function_name.h"

#include <limits.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>

#define DOTS "..."
#define DOTS_LENGTH 3
#define DEEPEST_KEPT 3

// Returns the columns of one character, and moves past it.
static size_t next_character(const char **cursor)
{
	static _Thread_local locale_t utf8;
	const char *start = (*cursor)++;
	if (!(*start & 0x80))
		return 1;
	while ((**cursor & 0xc0) == 0x80)
		++*cursor;
	if (!utf8 && !(utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)))
		return 1;
	locale_t before = uselocale(utf8);
	wchar_t character = L'?';
	mbrtowc(&character, start, *cursor - start, &(mbstate_t){ 0 });
	int columns = wcwidth(character);
	uselocale(before);
	return columns < 0 ? 1 : columns;
}

size_t columns_of(const char *text)
{
	size_t columns = 0;
	while (*text)
		columns += next_character(&text);
	return columns;
}

char *short_text(const char *text, size_t columns)
{
	if (columns_of(text) <= columns)
		return format_text("%s", text);
	const char *end = text, *next = text;
	for (size_t used = DOTS_LENGTH; *next && (used += next_character(&next)) <= columns;)
		end = next;
	return format_text("%.*s" DOTS, (int)(end - text), text);
}

char *short_path(const char *path, size_t columns)
{
	size_t left = columns_of(path);
	if (left <= columns)
		return format_text("%s", path);
	while (*path && left + DOTS_LENGTH > columns)
		left -= next_character(&path);
	return format_text(DOTS "%s", path);
}

char *short_middle(const char *text, size_t columns)
{
	if (columns_of(text) <= columns || columns < 2 * DOTS_LENGTH)
		return short_text(text, columns);
	CLEANUP(free_memory) char *end = short_path(text, (columns + DOTS_LENGTH) / 2);
	CLEANUP(free_memory)
	char *start = short_text(text, columns + DOTS_LENGTH - columns_of(end));
	return format_text("%s%s", start, end + DOTS_LENGTH);
}

// The edits below work in place, and never make a name longer.

static void use_everyday_spellings(char *name)
{
	static const char *const spellings[][2] = {
		{ "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
		  "std::string" },
		{ "std::__1::basic_string<char, std::__1::char_traits<char>, "
		  "std::__1::allocator<char> >",
		  "std::string" },
		{ "std::__cxx11::", "std::" },
		{ "std::__1::", "std::" },
		{ "(anonymous namespace)::", "" },
		{ "[abi:cxx11]", "" },
	};
	char *kept = name;
	for (const char *c = name; *c;) {
		size_t i = 0;
		while (i < COUNT_OF(spellings) && !text_after(c, spellings[i][0]))
			i++;
		if (i == COUNT_OF(spellings)) {
			*kept++ = *c++;
			continue;
		}
		c += strlen(spellings[i][0]);
		kept = mempcpy(kept, spellings[i][1], strlen(spellings[i][1]));
	}
	*kept = 0;
}

static const char *closing_bracket(const char *name, const char *opening)
{
	int depth = 0;
	const char *c = opening;
	do
		c = function_name_step(name, c, &depth);
	while (*c && depth);
	return depth ? NULL : c - 1;
}

// Empties the brackets of one kind that lie inside `kept_depth` others. Those that start a name or
// follow a blank or a scope stay, as in Rust's <T as Trait>::f.
static void empty_brackets(char *name, char opening, int kept_depth)
{
	CLEANUP(free_memory) char *whole = format_text("%s", name);
	int depth = 0;
	for (const char *c = whole, *next; *c; c = next) {
		bool is_emptied =
			*c == opening && depth >= kept_depth && c > whole && !strchr(" :.", c[-1]);
		const char *closing = is_emptied ? closing_bracket(whole, c) : NULL;
		if (is_emptied && !closing)
			kept_depth = INT_MAX;
		if (closing && closing - c > DOTS_LENGTH + 1) {
			name += sprintf(name, "%c" DOTS "%c", *c, *closing);
			next = closing + 1;
		} else {
			next = function_name_step(whole, c, &depth);
			name = mempcpy(name, c, next - c);
		}
	}
	*name = 0;
}

// Leaves a function's qualified name, and its argument values.
static void drop_signature(char *name)
{
	char *buckets = (char *)function_name_buckets(name), *end = name;
	for (int depth = 0;
	     end < buckets && (depth || *end != '(' || end == name || strchr(" :.", end[-1]));)
		end = (char *)function_name_step(name, end, &depth);
	// The scope of a lambda or a local class has parameters too.
	if (end < buckets && !strstr(end, "::"))
		memmove(end, buckets, strlen(buckets) + 1);
}

static const char *next_scope(const char *name, const char *c)
{
	for (int depth = 0; *c; c = function_name_step(name, c, &depth))
		if (!depth && c[0] == ':' && c[1] == ':')
			return c + 2;
	return NULL;
}

char *short_name(const char *name, size_t columns)
{
	if (columns_of(name) <= columns)
		return format_text("%s", name);
	CLEANUP(free_memory) char *text = format_text("%s", function_name_after_return_type(name));
	use_everyday_spellings(text);
	for (int depth = DEEPEST_KEPT; depth >= 0 && columns_of(text) > columns; depth--)
		empty_brackets(text, '<', depth);
	if (columns_of(text) > columns)
		empty_brackets(text, '(', 0);
	if (columns_of(text) > columns)
		drop_signature(text);

	const char *rest = text;
	size_t left = columns_of(text);
	for (const char *next;
	     left + (rest > text ? DOTS_LENGTH : 0) > columns && (next = next_scope(text, rest));)
		while (rest < next)
			left -= next_character(&rest);
	return rest > text && left + DOTS_LENGTH <= columns ? format_text(DOTS "%s", rest)
							    : short_text(rest, columns);
}
