// How options name a function's arguments, and ask to split it by one: see docs/arguments.md.
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/value.h"

#define ARGUMENT_AS_TEXT "(char*)"
#define RESULT_NAME "return"
#define MOST_SPLIT_BORDERS 64

// In PATTERN:REST, the first single colon outside brackets; or NULL.
const char *argument_end_of_pattern(const char *text);

// The length of the ARG that starts the text; 0 if none does.
size_t argument_length(const char *text);

// The length of the name of a parameter or a member that starts the text.
size_t argument_name_length(const char *text);

// For an ARG such as 2l, its number from 1; otherwise 0.
unsigned argument_position(const char *argument);
char argument_letter(const char *argument); // Of the same: l, p, s or a zero byte.

bool argument_is_result(const char *argument); // The result, or a member of it.

// PATTERN:ARG[:BORDERS|log2]. A value's bucket is the number of borders that it has reached.
struct split {
	char *pattern, *argument;
	bool is_log2; // The borders are 0, 1, 2, 4 and so on.
	unsigned border_count;
	int64_t borders[MOST_SPLIT_BORDERS]; // Ascending. With none, each value stands alone.
};

// Parses the value of the option with that name. The caller frees the split, also after an error.
struct error *split_parse(const char *name, const char *value, struct split *out);
void split_free(struct split *split);

// Returns false if there is no room.
bool split_add_border(struct split *split, int64_t border);

// What stands for the argument in a function's name: `size`, or `p2` for 2l.
char *split_label(const char *argument);

// Such as `size<10`, `9<size<100` or `size>99`.
void split_put_bucket(FILE *out, const struct split *split, enum value_type type, unsigned bucket);
