// The header of a unit's DWARF line table: its files, and how to run its program.
#pragma once

#include "base/array.h"
#include "symbols/dwarf_cursor.h"
#include "symbols/units.h"

// A file or a directory. The texts last as long as the debug information.
struct line_entry {
	const char *name;
	uint64_t directory;
};

typedef ARRAY_OF(struct line_entry) line_entries;

struct line_header {
	uint64_t next_offset; // Of the table that follows.
	uint8_t version, offset_size, instruction_size, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *argument_counts; // For the standard opcodes, from 1.
	struct cursor lists, program;	// The lists are of directories and files.
	const char *unit_directory;
	line_entries directories, files;
};

// A unit with no table gets an empty program. Returns false if the header is damaged.
bool line_header_read(struct debug_info *info, struct unit *unit, struct line_header *out);

// Reads only what the program needs to run, which leaves nothing to free.
bool line_header_read_fields(const struct debug_info *info, uint64_t offset,
			     struct line_header *out);

void line_header_free(struct line_header *header);

// The path of one of the header's files, for the caller to free.
char *line_header_path(const struct line_header *header, uint32_t file);
