#include "base/text.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

// The length of the well-formed UTF-8 character that starts here, or 0.
static size_t character_length(const unsigned char *c, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = *c < 0x80 ? 1 : *c < 0xc0 ? 0 : *c < 0xe0 ? 2 : *c < 0xf0 ? 3 : 4;
	*code = length == 1 ? *c : *c & 0xff >> length;
	for (size_t i = 1; i < length; i++) {
		if ((c[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (c[i] & 0x3f);
	}
	bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
	return *code < least[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

// Some terminals obey U+0080 to U+009F too.
static bool is_control(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code <= 0x9f);
}

// Separators and overrides of direction, and the two codes that XML forbids.
static bool disturbs_layout(uint32_t code)
{
	return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ||
	       code == 0xfffe || code == 0xffff;
}

static char *spell_out(const char *text, bool strictly)
{
	const unsigned char *c = (const unsigned char *)text;
	while (*c >= ' ' && *c < 0x7f)
		c++;
	size_t plain = (const char *)c - text;
	if (!*c)
		return copy_bytes(text, plain);

	char *copy = allocate(plain + 4 * strlen(text + plain) + 1, 1);
	char *next = mempcpy(copy, text, plain);
	while (*c) {
		uint32_t code;
		size_t length = character_length(c, &code);
		bool is_spelled =
			length ? is_control(code) || (strictly && disturbs_layout(code)) : strictly;
		for (const unsigned char *end = c + MAX(length, 1); c < end; c++)
			next += snprintf(next, 5, is_spelled ? "\\x%02x" : "%c", *c);
	}
	return reallocate(copy, next - copy + 1, 1);
}

char *text_single_line(const char *text)
{
	return spell_out(text, false);
}

char *text_printable(const char *text)
{
	return spell_out(text, true);
}

char *text_lowered(const char *text)
{
	char *copy = copy_bytes(text, strlen(text));
	for (char *c = copy; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return copy;
}

size_t text_fitting_length(const char *text, size_t room)
{
	size_t length = strnlen(text, room);
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	return length;
}

const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);
	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);
	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

char *text_trim_end(char *text)
{
	char *end = strchr(text, 0);
	while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
		end--;
	*end = 0;
	return text;
}

static inline unsigned digit_value(char c, unsigned base)
{
	unsigned letter = (c | 0x20) - 'a';
	return base == 16 && letter < 6 ? 10 + letter
	       : (unsigned)c - '0' < 10 ? (unsigned)c - '0'
					: base;
}

static inline bool read_number(const char **cursor, unsigned base, uint64_t *number)
{
	const char *c = *cursor;
	uint64_t value = 0;
	for (unsigned digit; (digit = digit_value(*c, base)) < base; c++)
		if (__builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	if (c == *cursor)
		return false;
	*cursor = c;
	*number = value;
	return true;
}

bool text_read_decimal(const char **cursor, uint64_t *number)
{
	return read_number(cursor, 10, number);
}

bool text_read_hexadecimal(const char **cursor, uint64_t *number)
{
	return read_number(cursor, 16, number);
}

const char *text_grouped(uint64_t number, char buffer[GROUPED_SIZE])
{
	char *start = buffer + GROUPED_SIZE - 1;
	*start = 0;
	for (int digits = 0; number || !digits; digits++, number /= 10) {
		if (digits && digits % 3 == 0)
			*--start = ',';
		*--start = (char)('0' + number % 10);
	}
	return start;
}

static bool matches_up_to(const char *pattern, const char *end, const char *text)
{
	const char *after_star = NULL, *retry = NULL;
	while (*text) {
		if (pattern < end && *pattern == '*') {
			after_star = ++pattern;
			retry = text;
		} else if (pattern < end && (*pattern == '?' || *pattern == *text)) {
			pattern++;
			text++;
		} else if (after_star) {
			pattern = after_star;
			text = ++retry;
		} else {
			return false;
		}
	}
	while (pattern < end && *pattern == '*')
		pattern++;
	return pattern == end;
}

bool text_matches(const char *pattern, const char *text)
{
	return matches_up_to(pattern, pattern + strlen(pattern), text);
}

bool text_matches_any(const char *patterns, const char *text)
{
	for (const char *end;; patterns = end + 1) {
		end = strchrnul(patterns, ',');
		if (end > patterns && matches_up_to(patterns, end, text))
			return true;
		if (!*end)
			return false;
	}
}

size_t text_distance(const char *a, const char *b)
{
	// The table has a row for each prefix of `a`, and only the last three are kept.
	size_t length = strlen(b), width = length + 1, i = 0;
	CLEANUP(free_memory) size_t *rows = allocate(3 * width, sizeof(*rows));
	for (size_t j = 0; j <= length; j++)
		rows[j] = j;
	for (; a[i]; i++) {
		const size_t *before = rows + (i + 2) % 3 * width, *last = rows + i % 3 * width;
		size_t *row = rows + (i + 1) % 3 * width;
		row[0] = i + 1;
		for (size_t j = 0; j < length; j++) {
			row[j + 1] = MIN(last[j] + (a[i] != b[j]), MIN(last[j + 1], row[j]) + 1);
			if (i && j && a[i] == b[j - 1] && a[i - 1] == b[j])
				row[j + 1] = MIN(row[j + 1], before[j - 1] + 1);
		}
	}
	return rows[i % 3 * width + length];
}

const char *text_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}
