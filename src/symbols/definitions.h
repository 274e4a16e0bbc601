// Finds the entry of debug information that defines a function. A pattern may match every
// function, so each unit is listed once. Not for concurrent use.
#pragma once

#include "base/names.h"
#include "symbols/debug_info.h"
#include "symbols/functions.h"

struct function_definition {
	uint64_t start;
	Dwarf_Die entry;
};

typedef ARRAY_OF(struct function_definition) definition_list;

// A zeroed one has listed no unit.
struct definitions {
	struct names units; // By the addresses of their entries.
	ARRAY_OF(definition_list) lists;
};

bool definitions_find(struct definitions *definitions, Dwarf_Die *unit, const struct piece *piece,
		      Dwarf_Die *out);
void definitions_free(struct definitions *definitions);
