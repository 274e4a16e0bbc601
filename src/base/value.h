// The value of an argument or a result, and how it is written.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// These numbers are stored in traces.
enum value_type {
	TYPE_UNREADABLE, // A bad pointer led to it, or it is of a type that has no value.
	TYPE_REMOVED,	 // By the compiler.
	TYPE_SIGNED,
	TYPE_UNSIGNED,
	TYPE_BOOL,
	TYPE_FLOAT, // The number holds the bits, as it does for the next.
	TYPE_DOUBLE,
	TYPE_POINTER,	 // The text, if there is any, names the global that it points into.
	TYPE_ENUMERATOR, // The text is its name.
	TYPE_TEXT,
	VALUE_TYPES,
};

struct value {
	enum value_type type;
	uint64_t number;
	const char *text; // Any bytes, with no zero after them. It is borrowed.
	size_t length;
};

// One printable line, in which text has quotes: `-7`, `"abc"`, `0x4040 &table+8`, `?`.
char *value_spell(const struct value *value);

// The same, but text has no quotes.
char *value_as_text(const struct value *value);

// A number, a boolean, a string or null.
void value_put_json(FILE *out, const struct value *value);

// Rounds down, and holds at the limits. Returns false if the value is no number.
bool value_as_integer(const struct value *value, int64_t *out);
