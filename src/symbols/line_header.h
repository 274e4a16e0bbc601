// The header of a unit's DWARF line table: its files, and how to run its program.
#pragma once

#include "base/array.h"
#include "symbols/debug_info.h"
#include "symbols/dwarf_cursor.h"

// A file or a directory. The texts last as long as the debug information.
struct line_entry {
	const char *name;
	uint64_t directory;
};

typedef ARRAY_OF(struct line_entry) line_entries;

struct line_header {
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *argument_counts; // For the standard opcodes, from 1.
	struct cursor program;
	const char *unit_directory;
	line_entries directories, files;
};

// A unit with no table gets an empty program. Returns false if the header is damaged.
bool line_header_read(const struct debug_info *info, Dwarf_Die *unit, struct line_header *out);
void line_header_free(struct line_header *header);

// The path of one of the header's files, for the caller to free.
char *line_header_path(const struct line_header *header, uint32_t file);
