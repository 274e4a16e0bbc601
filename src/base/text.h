// Small jobs on text.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A copy that is one line and drives no terminal: control characters become \x0a and the like.
char *text_single_line(const char *text);

// The same, and valid UTF-8: other bytes are spelled out too, as are marks that reverse text.
char *text_printable(const char *text);

char *text_lowered(const char *text); // A copy with ASCII letters in lower case.

// The length in bytes of the text's first `room` bytes, less a character that would be cut.
size_t text_fitting_length(const char *text, size_t room);

// What follows the prefix, or NULL if the text does not start with it.
const char *text_after(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

// Removes blanks and tabs from the text's end, and returns it.
char *text_trim_end(char *text);

// Reads decimal digits, or hexadecimal ones with no "0x", and moves *cursor past them. Returns
// false, and leaves the cursor alone, if there are none or the number does not fit.
bool text_read_decimal(const char **cursor, uint64_t *number);
bool text_read_hexadecimal(const char **cursor, uint64_t *number);

// 1234567 as "1,234,567".
#define GROUPED_SIZE 27
const char *text_grouped(uint64_t number, char buffer[GROUPED_SIZE]);

// Whether the whole text matches a pattern with * and ?.
bool text_matches(const char *pattern, const char *text);

// The same, for any of the patterns in a list with commas.
bool text_matches_any(const char *patterns, const char *text);

// How many characters must be added, dropped, changed or swapped with a neighbour to make one text
// the other.
size_t text_distance(const char *a, const char *b);

const char *text_base_name(const char *path);
