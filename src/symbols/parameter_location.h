// Where the compiler says that a parameter is when its function is entered.
#pragma once

#include "symbols/parameter_code.h"

struct location_context {
	Dwarf_Die *function;
	uint64_t entry;
	struct prologue prologue;
};

// The storage is empty if the debug information does not tell.
struct storage location_at_entry(const struct location_context *context, Dwarf_Die *parameter);
