// Small jobs on text.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A copy that is one line and drives no terminal: control characters become \x0a and the like.
char *text_printable(const char *text);

// 1234567 as "1,234,567".
#define GROUPED_SIZE 27
const char *text_grouped(uint64_t number, char buffer[GROUPED_SIZE]);

// Whether the whole text matches a pattern with * and ?.
bool text_matches(const char *pattern, const char *text);

// The same, for any of the patterns in a list with commas.
bool text_matches_any(const char *patterns, const char *text);

// How many characters must be added, dropped or changed to make one text the other.
size_t text_distance(const char *a, const char *b);

const char *text_base_name(const char *path);
