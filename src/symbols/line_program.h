// Runs a unit's DWARF line program for its lines and discriminators.
//
// libdw keeps 24 bits of a discriminator and rejects a table that needs more, as those with LLVM's
// flow-sensitive discriminators do.
#pragma once

#include "base/array.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

// Holds from its address up to the next row's. Where nothing is known, the line is 0.
struct line_row {
	uint64_t address;
	uint32_t line, discriminator;
};

typedef ARRAY_OF(struct line_row) line_rows;

// Returns false if the table is damaged, and keeps what could be read.
bool line_program_read(Dwarf *dwarf, Dwarf_Die *unit, line_rows *out);

// Lowers *end to where the answer may change.
struct line_row line_rows_find(const line_rows *rows, uint64_t address, uint64_t *end);
