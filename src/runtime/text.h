// Formatting without the C library.
#pragma once

#include <stdarg.h>
#include <stddef.h>

// Knows %s, %d, %ld, %lu and %lx. The text is cut to fit with its zero byte. Returns its length.
size_t text_format(char *out, size_t size, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
size_t text_vformat(char *out, size_t size, const char *format, va_list arguments);

// Returns the rest of the text, or NULL if it does not start with the prefix.
const char *text_after(const char *text, const char *prefix);

// Returns where the part first occurs in the text, or NULL.
const char *text_find(const char *text, const char *part);

const char *text_base_name(const char *path); // What follows its last slash.

// Reads the decimal digits at *text, and moves it past them.
long text_number(const char **text);
unsigned long text_hexadecimal(const char **text); // Its letters are in lower case.

// Passes blanks, then so many words with the blanks after them. It stops at the end of the line.
const char *text_skip_words(const char *text, unsigned count);
const char *text_next_line(const char *text); // Or the end of the text.

// Describes a negative errno value.
const char *text_of_error(long error);
