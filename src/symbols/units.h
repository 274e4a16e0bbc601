// Finds the compilation unit that holds an address.
//
// libdw's own lookup needs .debug_aranges, which Clang leaves out, so the units are indexed here.
#pragma once

#include "symbols/debug_info.h"

struct unit {
	Dwarf_Die die; // Zeroed if the unit was found by its line table.
	uint64_t line_table_offset;
};

// A run of one unit's code.
struct unit_span {
	uint64_t start, end;
	size_t unit;
};

struct units {
	ARRAY_OF(struct unit) all;
	ARRAY_OF(struct unit_span) spans; // Sorted.
};

void units_read(struct debug_info *info, struct units *out);

// Finds the units by their line tables alone, which is quicker than unpacking their entries. Fails
// if a table is older than DWARF 5, and so lacks its unit's directory.
bool units_read_from_line_tables(struct debug_info *info, struct units *out);

void units_free(struct units *units);

// Returns NULL outside all units. Sets *end to where the answer may change.
const struct unit_span *units_find(const struct units *units, uint64_t address, uint64_t *end);
