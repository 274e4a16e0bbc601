// Tells a file's format from its first bytes.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum format {
	FORMAT_UNKNOWN,
	FORMAT_EMPTY,
	FORMAT_TRACE,
	FORMAT_CALLGRIND,
	FORMAT_PERF_SCRIPT,
	FORMAT_FOLDED,
};

// The bytes are those of input_peek().
enum format detect_format(const char *bytes, size_t size);

// Stricter, for a file that the user has not named: much text has a line that ends in a number.
bool detect_is_sure(const char *bytes, size_t size);

// The first line that is neither blank nor a comment; or else the end of the text.
const char *detect_first_line(const char *text);
