#include "base/text.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

// U+0080 to U+009F, which some terminals obey.
static bool starts_wide_control(const unsigned char *c)
{
	return c[0] == 0xc2 && c[1] >= 0x80 && c[1] <= 0x9f;
}

char *text_printable(const char *text)
{
	char *copy = allocate(4 * strlen(text) + 1, 1), *next = copy;
	bool in_wide_control = false;
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (*c < ' ' || *c == 0x7f || in_wide_control || starts_wide_control(c))
			next += snprintf(next, 5, "\\x%02x", *c);
		else
			*next++ = (char)*c;
		in_wide_control = starts_wide_control(c);
	}
	return reallocate(copy, next - copy + 1, 1);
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
	size_t length = strlen(b);
	size_t *row = allocate(length + 1, sizeof(*row));
	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= length; j++) {
			size_t changed = diagonal + (*a != b[j - 1]);
			diagonal = row[j];
			row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
		}
	}
	size_t distance = row[length];
	free(row);
	return distance;
}

const char *text_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}
