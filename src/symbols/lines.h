// Maps link-time addresses to source lines. A unit's table is read when it is first needed.
#pragma once

#include "symbols/debug_info.h"

#include <stdint.h>

// A place where a function was inlined. It lives until lines_close().
struct source_call {
	const struct source_call *outer; // The one whose code has this call; or NULL.
	const char *symbol, *file;	 // Of the function. Equal symbols are the same pointer.
	const char *call_file;		 // Either file may be NULL.
	uint32_t call_line;
};

// The line that the addresses from `start` up to `end` belong to.
struct source_line {
	uint64_t start, end;
	const char *file; // NULL if unknown. Equal names are the same pointer, until lines_close().
	uint32_t number;
	const struct source_call *inlined; // The innermost; or NULL.
};

struct lines;

// The debug information must outlive the lines.
struct lines *lines_open(struct debug_info *info, bool with_inlined);
void lines_close(struct lines *lines); // Accepts NULL.

// Reads the unit that holds the address, unless it has been read. Not for concurrent use.
void lines_read(struct lines *lines, uint64_t address);

// Returns false if the unit that holds the address has not been read. Any thread may call this at
// any time, also during lines_read().
bool lines_find(const struct lines *lines, uint64_t address, struct source_line *out);
