// Finds how to read a function's arguments and its result, for `count` and `trace` alike.
//
// It knows C, C++ and Rust from their debug information. Threads share it freely.
#pragma once

#include "base/error.h"
#include "base/value.h"
#include "channel/value.h"
#include "symbols/image.h"

struct enumerator {
	uint64_t number;
	char *name;
};

// For one ARG of one function: how the program reads it, and what that means.
struct argument_reader {
	char *name; // The ARG.
	struct value_recipe recipe;
	enum value_type type;
	ARRAY_OF(struct enumerator) enumerators;
	bool is_by_position;
	const char *problem; // Why its recipe reads nothing, as the end of a sentence; or NULL.
};

typedef ARRAY_OF(struct argument_reader) reader_list;

// Adds the reader of the ARG, or with NULL those of every named parameter and of the result. The
// piece is the start of the function. An error says why the function has no such argument.
struct error *parameters_find(struct image *image, const struct piece *entry, const char *argument,
			      reader_list *readers);

// Warns after the option's text. A pattern may match thousands of functions, so each option gets a
// few warnings only, and none twice.
void parameters_warn(const char *option, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

// Warns if the reader reads nothing, or goes by a position where debug information shows another
// type.
void parameters_warn_of_reader(const char *option, struct image *image, const struct piece *entry,
			       const char *function, const struct argument_reader *reader);

// Reads `this` by position: it is the first argument, or the second after a hidden result pointer.
struct argument_reader parameters_this_by_position(struct image *image, const struct piece *entry);

void argument_reader_free(struct argument_reader *reader);

// The value borrows the text and the reader's names. A number must have been narrowed.
struct value argument_reader_value(const struct argument_reader *reader, bool is_readable,
				   uint64_t number, const char *text);
