#include "profile/short_name.h"

#include "base/memory.h"
#include "base/text.h"
#include "profile/function_name.h"

#include <ctype.h>
#include <limits.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>

#define DOTS "..."
#define DOTS_LENGTH 3
#define DEEPEST_KEPT 3
#define LEAST_WITH_VALUES 12 // In fewer columns, a name and its values do not both fit.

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
	const char *closing = end < buckets ? closing_bracket(name, end) : NULL;
	if (closing && closing < buckets && !memmem(closing, buckets - closing, "::", 2))
		memmove(end, buckets, strlen(buckets) + 1);
}

static const char *next_scope(const char *name, const char *c)
{
	for (int depth = 0; *c; c = function_name_step(name, c, &depth))
		if (!depth && c[0] == ':' && c[1] == ':')
			return c + 2;
	return NULL;
}

char *short_name_everyday(const char *name)
{
	char *copy = format_text("%s", name);
	use_everyday_spellings(copy);
	return copy;
}

char *short_name_without_signature(const char *name)
{
	char *copy = format_text("%s", name);
	drop_signature(copy);
	return copy;
}

char *short_name_without_version(const char *name)
{
	const char *values = function_name_buckets(name), *version = strchr(name, '@');
	bool has_version = version && version < values &&
			   (version[1] == '@' || isupper((unsigned char)version[1]));
	return format_text("%.*s%s", (int)((has_version ? version : values) - name), name, values);
}

// Turns each path inside brackets into its last name: <...Hasher<S> as ...Write>::write.
static void drop_inner_scopes(char *name)
{
	char *kept = name, *path = name;
	int depth = 0;
	CLEANUP(free_memory) char *whole = format_text("%s", name);
	for (const char *c = whole, *next; *c; c = next) {
		if (depth && c[0] == ':' && c[1] == ':' && kept > path) {
			kept = mempcpy(path, DOTS, DOTS_LENGTH);
			next = c + 2;
			continue;
		}
		next = function_name_step(whole, c, &depth);
		kept = mempcpy(kept, c, next - c);
		if (!isalnum((unsigned char)*c) && *c != '_')
			path = kept;
	}
	*kept = 0;
}

// A method of a Rust trait says most by its type: <...Hasher<S> as ...>::write.
static void drop_trait(char *name)
{
	const char *closing = *name == '<' ? closing_bracket(name, name) : NULL;
	int depth = 0;
	for (char *c = name; closing && c < closing;
	     c = (char *)function_name_step(name, c, &depth)) {
		char *trait = depth == 1 ? (char *)text_after(c, " as ") : NULL;
		if (trait && closing - trait > DOTS_LENGTH) {
			memmove(mempcpy(trait, DOTS, DOTS_LENGTH), closing, strlen(closing) + 1);
			return;
		}
	}
}

// The last resort but one for such a method: ...Hasher...::write.
static void keep_only_type(char *name)
{
	const char *closing = *name == '<' ? closing_bracket(name, name) : NULL;
	const char *type = name + strspn(name, "<&[(*.");
	size_t length = strcspn(type, "<> ,;])");
	if (closing && (size_t)(closing - name) >= length + 2 * (size_t)DOTS_LENGTH) {
		CLEANUP(free_memory)
		char *text = format_text(DOTS "%.*s" DOTS "%s", (int)length, type, closing + 1);
		memcpy(name, text, strlen(text) + 1);
	}
}

// A closure or a lambda has no name of its own, and keeps that of its function.
static char *drop_outer_scopes(const char *text, size_t columns)
{
	const char *rest = text;
	size_t left = columns_of(text);
	for (const char *next; left + (rest > text ? DOTS_LENGTH : 0) > columns &&
			       (next = next_scope(text, rest)) && *next != '{';)
		while (rest < next)
			left -= next_character(&rest);
	if (rest == text)
		return short_text(text, columns);
	CLEANUP(free_memory) char *marked = format_text(DOTS "%s", rest);
	return next_scope(text, rest) ? short_middle(marked, columns) : short_text(marked, columns);
}

static char *shorten_function(const char *name, size_t columns)
{
	if (columns_of(name) <= columns)
		return format_text("%s", name);
	CLEANUP(free_memory)
	char *text = short_name_without_version(function_name_after_return_type(name));
	use_everyday_spellings(text);
	if (*text == '<' && columns_of(text) > columns)
		drop_inner_scopes(text);
	for (int depth = DEEPEST_KEPT; depth >= 0 && columns_of(text) > columns; depth--)
		empty_brackets(text, '<', depth);
	if (columns_of(text) > columns)
		empty_brackets(text, '(', 0);
	static void (*const last_steps[])(char *) = { drop_signature, drop_trait, keep_only_type };
	for (size_t i = 0; i < COUNT_OF(last_steps) && columns_of(text) > columns; i++)
		last_steps[i](text);
	return drop_outer_scopes(text, columns);
}

char *short_name(const char *name, size_t columns)
{
	const char *values = function_name_buckets(name);
	if (!*values || columns_of(name) <= columns || columns < LEAST_WITH_VALUES)
		return shorten_function(name, columns);
	CLEANUP(free_memory) char *whole = copy_bytes(name, values - name);
	size_t room = MAX(columns - MIN(columns, columns_of(values)), columns / 3);
	CLEANUP(free_memory) char *function = shorten_function(whole, room);
	CLEANUP(free_memory)
	char *kept_values = short_middle(values, columns - columns_of(function));
	return format_text("%s%s", function, kept_values);
}
