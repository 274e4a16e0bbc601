#include "profile/function_name.h"

#include "base/argument.h"
#include "base/memory.h"
#include "base/text.h"
#include "symbols/perf_map.h"
#include "symbols/suffix.h"

#include <ctype.h>
#include <string.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define RUST_HASH_LENGTH 16

static bool is_word(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static bool begins_number(const char *text)
{
	return isdigit((unsigned char)text[*text == '-']);
}

// The length of a name like "operator<<", if one begins here; or 0.
static size_t operator_length(const char *name, const char *at)
{
	const char *sign = at[0] == 'o' && at[1] == 'p' ? text_after(at, "operator") : NULL;
	if (!sign || is_word(*sign) || (at > name && is_word(at[-1])))
		return 0;
	if (text_after(sign, "()") || text_after(sign, "[]"))
		return sign + 2 - at;
	sign += strspn(sign, "<>=!+-*/%&|^~,");
	return sign + (*sign == ' ') - at;
}

// The length of the ":size=", ":size<" or ":9<size<" that begins a value or a bucket; or 0.
static size_t bucket_opening(const char *name, const char *c)
{
	if (*c != ':' || c == name || c[-1] == ':' || c[1] == ':')
		return 0;
	const char *argument = c + 1;
	if (begins_number(argument)) {
		argument += strspn(argument, HEX_DIGITS "-x");
		argument = text_after(argument, "<=") ?: text_after(argument, "<");
	}
	size_t length = argument && !begins_number(argument) ? argument_length(argument) : 0;
	if (!length)
		return 0;
	const char *sign = argument + length;
	bool has_border =
		(*sign == '<' || *sign == '>') && begins_number(sign + 1 + (sign[1] == '='));
	return *sign == '=' || has_border ? sign + 1 - c : 0;
}

const char *function_name_step(const char *name, const char *c, int *depth)
{
	size_t length = operator_length(name, c);
	if (length)
		return c + length;
	if (c[0] == '-' && c[1] == '>')
		return c + 2;
	if ((length = bucket_opening(name, c))) {
		const char *quote = c[length] == '"' ? strchr(c + length + 1, '"') : NULL;
		return quote ? quote + 1 : c + length;
	}
	if (*c == '<' || *c == '(' || *c == '[' || *c == '{')
		++*depth;
	else if ((*c == '>' || *c == ')' || *c == ']' || *c == '}') && *depth)
		--*depth;
	return c + 1;
}

// Brackets hold Rust's lifetimes, and LLVM writes a C++ lambda as ::'lambda'.
static const char *find_context(const char *name)
{
	int depth = 0;
	for (const char *c = name; *(c += strcspn(c, "'o:-<>()[]{}"));) {
		if (c[0] == ':' && c[1] == ':' && c[2] == '\'' && strchr(c + 3, '\''))
			c = strchr(c + 3, '\'') + 1;
		else if (*c == '\'' && !depth && c > name && c[1] && c[1] != '\'')
			return c;
		else
			c = function_name_step(name, c, &depth);
	}
	return NULL;
}

size_t function_name_base(const char *name, bool *is_nested)
{
	const char *context = strchr(name, '\'') ? find_context(name) : NULL;
	size_t digits = context ? strspn(context + 1, DIGITS) : 0;
	*is_nested = digits && (context[1 + digits] == '\'' || !context[1 + digits]);
	return context ? (size_t)(context - name) : strlen(name);
}

const char *function_name_buckets(const char *name)
{
	const char *c = name;
	while (*c && !bucket_opening(name, c))
		c = strchrnul(c + 1, ':');
	return c;
}

const char *function_name_after_return_type(const char *name)
{
	const char *start = name;
	int depth = 0;
	for (const char *c = name; *c; c = function_name_step(name, c, &depth)) {
		if (depth)
			continue;
		if (operator_length(name, c))
			return start;
		if (*c == '(' && c > name && (c[-1] == '>' || is_word(c[-1])))
			return c[-1] == '>' ? start : name;
		if (*c == ' ')
			start = c + 1;
	}
	return name;
}

// The length of what a build added here, or 0.
static size_t addition_length(const char *c)
{
	if (*c == '.')
		return suffixes_length(c);
	if (text_after(c, " [clone .") && strchr(c, ']'))
		return strchr(c, ']') + 1 - c;
	if (text_after(c, " (.") && is_word(c[3]) && strchr(c, ')'))
		return strchr(c, ')') + 1 - c;
	if (text_after(c, "::h") && strspn(c + 3, HEX_DIGITS) == RUST_HASH_LENGTH)
		return 3 + RUST_HASH_LENGTH;
	size_t crate_hash = *c == '[' ? strspn(c + 1, HEX_DIGITS) : 0;
	if (crate_hash >= RUST_HASH_LENGTH - 4 && c[1 + crate_hash] == ']')
		return crate_hash + 2;
	bool is_version = *c == '@' && (c[1] == '@' || isupper((unsigned char)c[1]));
	return is_version ? strlen(c) : 0;
}

char *function_name_plain(const char *name)
{
	const char *buckets = function_name_buckets(name);
	CLEANUP(free_memory) char *function = copy_bytes(name, buckets - name);
	const char *tier = perf_map_tier_sign(function);
	char *kept = function + (*function != 0);
	for (const char *c = kept; *c;) {
		size_t skipped = strchr(". :[@", *c) ? addition_length(c) : c == tier;
		if (!skipped)
			*kept++ = *c;
		c += MAX(skipped, 1);
	}
	return format_text("%.*s%s", (int)(kept - function), function, buckets);
}

bool function_name_is_address(const char *name)
{
	const char *digits = text_after(name, "0x");
	return digits && *digits &&
	       (!digits[strspn(digits, HEX_DIGITS "ABCDEF")] || text_ends_with(digits, " [PLT]"));
}

bool function_name_is_startup(const char *name)
{
	return text_matches_any("(below main),_start,__libc_start_main*,__libc_start_call_main,"
				"start_thread,clone,clone3,__clone,__clone3,__GI___clone,"
				"__GI___clone3",
				name);
}
