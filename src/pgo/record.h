// One function's part of a sample profile.
#pragma once

#include "base/array.h"

#include <stdbool.h>

// A place in a function, which stays the same when the code above the function changes.
struct line_place {
	uint16_t offset; // In lines, from the function's declaration.
	uint32_t discriminator;
};

struct line_count {
	struct line_place place;
	uint64_t count;
	uint32_t first_target, target_count;
};

struct call_target {
	struct line_place place;
	const char *name;
	uint64_t count;
};

typedef ARRAY_OF(struct record *) record_list;

// A function, or a call that was inlined into the record above it.
struct record {
	const char *name;
	struct line_place place; // Of the inlined call.
	uint64_t total;		 // The bytes of code that ran, with those of the inlined calls.
	uint64_t head;		 // Calls of the function.

	// All are ordered by place; then targets by falling count; then by name.
	ARRAY_OF(struct line_count) lines;
	ARRAY_OF(struct call_target) targets;
	record_list inlined;
};

// Names must outlive the record, and equal ones must be the same pointer.
struct record *record_new(const char *name);
void record_free(struct record *record);

// Makes it if it is new.
struct record *record_inlined(struct record *record, struct line_place place, const char *name);

// A line ran as often as its most frequent instruction.
void record_raise_line(struct record *record, struct line_place place, uint64_t count);
void record_add_call(struct record *record, struct line_place place, const char *callee,
		     uint64_t count);

// Keeps only these bits of each line's discriminator, and adds up the lines that become one.
void records_add_up_copies(record_list *records, uint32_t kept_bits);

// Merges and orders what was added, at every depth, and drops what no compiler looks for.
void records_finish(record_list *functions);

// Of all lines, targets and heads.
uint64_t records_largest_count(const record_list *records);
