// Command-line options. One table drives parsing and --help; defaults pass through the same parser.
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum option_type {
	OPTION_FLAG,	// bool; takes no value.
	OPTION_SWITCH,	// bool; yes or no, and yes if it is bare.
	OPTION_TEXT,	// const char *.
	OPTION_LIST,	// text_list; may be repeated.
	OPTION_SIZE,	// uint64_t; may end in K, M or G.
	OPTION_TIME,	// uint64_t, in nanoseconds; such as 1.5ms.
	OPTION_PARSED,	// Its own parser takes the value; may be repeated.
	OPTION_IGNORED, // Changes nothing that everycall does.
	OPTION_REFUSED, // Not implemented: only its default, if it has one, is accepted.
	OPTION_HINT, // Another profiler's option: it is unknown, and `hint` says what to do here.
};

typedef struct error *option_parser(const char *name, const char *value, void *field);

// A table ends with an entry that has no name. An entry with no help is left out of --help, and the
// name of a parsed, ignored or refused one may be a pattern. An option whose argument has "yes"
// among its choices, as "yes|no|inherit" has, means yes if it is bare.
struct option_spec {
	const char *name;
	enum option_type type;
	size_t offset;
	char letter;
	const char *argument, *initial, *help;
	option_parser *parse;
	const char *hint;
};

#define OPTION_FIELD(kind, config, field) .type = (kind), .offset = offsetof(config, field)

// Stops at "--" or at the first word that is not an option, and moves *words past what it has read.
struct error *options_parse(const struct option_spec *table, char ***words, void *config);

// For commands whose options may also follow their operands. The caller frees operands->items.
struct error *options_parse_all(const struct option_spec *table, char **words, void *config,
				text_list *operands);

// For a parser whose option takes one of two words, and sets a flag by that.
struct error *options_parse_either(const char *name, const char *value, const char *unset,
				   const char *set, bool *out);

void options_print_help(FILE *out, const struct option_spec *table);
