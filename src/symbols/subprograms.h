// The functions that a file's DWARF describes, and the stack of inlined calls at each address.
//
// Entries of the same name are one function: its hot and cold parts and its clones. Addresses are
// link-time addresses. Not for concurrent use.
#pragma once

#include "base/array.h"
#include "symbols/debug_info.h"

#include <stdbool.h>

// A run of one function's code.
struct subprogram_range {
	uint64_t start, end;
	const char *name;  // Mangled.
	uint32_t function; // The same for all ranges of one name, and below the number of ranges.
	bool is_sole;	   // The function has no other range.
};

struct source_frame {
	const char *name;
	uint32_t declared_line;	      // 0 if it is not known.
	uint32_t line, discriminator; // Of the instruction, or of the call that the next frame is.
};

typedef ARRAY_OF(struct source_frame) source_frames;

struct subprograms;

// The debug information must outlive the functions.
struct subprograms *subprograms_open(struct debug_info *info);
void subprograms_close(struct subprograms *subprograms); // Accepts NULL.

// The major version of the newest GCC that compiled a part of the file; or 0.
unsigned subprograms_gcc_release(const struct subprograms *subprograms);

// In the order of their addresses. Several may start at one.
size_t subprograms_range_count(const struct subprograms *subprograms);
const struct subprogram_range *subprograms_range(const struct subprograms *subprograms,
						 size_t index);

// Returns NULL outside all functions. Of ranges with one start, the first in the file wins.
const struct subprogram_range *subprograms_find(const struct subprograms *subprograms,
						uint64_t address);

// Does ahead of time the reading that the frames at the address need.
void subprograms_prepare(struct subprograms *subprograms, uint64_t address);

// Replaces the frames with those at the address, outermost first; there are none outside all
// functions. Returns the address up to which they stay the same.
uint64_t subprograms_frames(struct subprograms *subprograms, uint64_t address,
			    source_frames *frames);
