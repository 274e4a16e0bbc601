// The state of callgrind_read(), which the files for a profile's header, body and extensions share.
#pragma once

#include "formats/reader.h"

#define NO_NAME UINT32_MAX

enum position_kind {
	POSITION_ADDRESS,
	POSITION_BLOCK,
	POSITION_LINE,
	POSITION_KINDS
};

enum pending {
	PENDING_NOTHING,
	PENDING_CALL,
	PENDING_JUMP,
};

struct formula {
	const char *name;
	char *text;
	size_t event; // In the profile; NO_EVENT if the part counts it in a column.
	uint64_t factors[MOST_EVENTS]; // For each column.
};

// What a part's header says.
struct part_header {
	struct part part;
	size_t column_count;
	size_t columns[MOST_EVENTS]; // The profile's event for each.
	size_t position_count;
	enum position_kind positions[POSITION_KINDS];
	bool are_calls_uncounted;
	ARRAY_OF(struct formula) formulas; // Of the derived events that are wanted.
	ARRAY_OF(char) options;		   // See struct part.
};

// What a part's lines add up to, and what they should, for each column.
struct part_sums {
	uint64_t found[MOST_EVENTS], summary[MOST_EVENTS];
	bool has_summary;
};

typedef ARRAY_OF(bool) flag_list;

enum name_table {
	OBJECT_NAMES,
	FILE_NAMES,
	FUNCTION_NAMES,
	NAME_TABLES
};

// The names that numbers in brackets stand for, or NO_NAME. Producers count up from 1, so that an
// array mostly serves.
struct aliases {
	ARRAY_OF(uint32_t) small, large;
	struct names large_numbers;
};

typedef ARRAY_OF(uint32_t) number_list;

// What a part's extension lines have said. The lists give the profile's number for each of theirs.
struct extensions {
	number_list names, functions, inlinings, stacks;
	number_list path; // The latest stack, and those under it.
	bool has_stacks;
	uint64_t stack_sums[MOST_EVENTS]; // For each column.
};

struct callgrind_reader {
	struct reading *reading;
	struct input *input;
	struct profile *profile;

	// Producers differ in how they end a file, and in what they leave out.
	bool writes_totals, is_callgrind, is_cachegrind, is_xdebug, keeps_inlined, has_extensions;
	bool has_header, has_callee_objects, has_negative_costs;

	struct part_header header;
	struct part_sums sums;
	struct extensions extensions;
	enum {
		BEFORE_PART,
		IN_HEADER,
		IN_BODY
	} stage;
	uint32_t part;

	struct aliases aliases[NAME_TABLES];
	number_list last_function;	 // For each name: the last function that had it.
	flag_list is_defined, is_called; // For each function: whether this file does so.
	ARRAY_OF(struct event_name) long_names;

	uint32_t object, function_file, file, inlined, inlining, function;
	uint32_t cost_row; // The amounts of the function's last cost line; or NO_NAME.
	uint64_t position[POSITION_KINDS];
	struct function callee; // NO_NAME for what is not given.
	uint32_t jump_file;
	enum pending pending;
	struct call call;
	struct jump jump;
};

// "KEY: VALUE", "KEY=VALUE", and a position with its costs.
struct error *callgrind_header_line(struct callgrind_reader *reader, const char *key, char *value);
struct error *callgrind_body_line(struct callgrind_reader *reader, const char *key, char *value);
struct error *callgrind_cost_line(struct callgrind_reader *reader, const char *line);

struct error *callgrind_extension_line(struct callgrind_reader *reader, char *line); // After "# ".

// Judges the part's stacks, and forgets its numbers.
void callgrind_end_extensions(struct callgrind_reader *reader);
void callgrind_free_extensions(struct extensions *extensions);

struct error *callgrind_begin_body(struct callgrind_reader *reader);
struct error *callgrind_end_part(struct callgrind_reader *reader);

// Adds a line's amounts to a row of the profile's, with the events that derive from them.
void callgrind_add_amounts(const struct callgrind_reader *reader, uint64_t *row,
			   const uint64_t *amounts, size_t count);

// Reads the rest of a line. Amounts that it leaves out are not counted, nor set.
struct error *callgrind_read_amounts(struct callgrind_reader *reader, const char *text,
				     uint64_t *amounts, size_t *count);
