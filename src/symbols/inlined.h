// Which function was inlined at each address of one compilation unit.
#pragma once

#include "base/names.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

#define NOT_INLINED UINT32_MAX

// Holds from its address up to the next row's.
struct inlined_row {
	uint64_t address;
	uint32_t name; // Of the innermost function: its linkage name, if it has one.
};

typedef ARRAY_OF(struct inlined_row) inlined_rows;

// Returns false if the unit is damaged; the rows then hold what could be read.
bool inlined_read(Dwarf_Die *unit, struct names *names, inlined_rows *out);
