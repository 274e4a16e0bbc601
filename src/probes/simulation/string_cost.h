// What a string instruction with a rep prefix costs, in hundredths of a cycle. The figures are
// those of bench/costs/measure.c.
#pragma once

#include "engine/x86/effects.h"

#define STRING_START_COST ((struct instruction_cost){ 1900, 1900 })

// The processor moves whole lines for the first two.
enum string_operation {
	STRING_COPY,
	STRING_FILL,
	STRING_OTHER
};

// Beyond the start, for a copy or a fill. It never falls as the bytes grow.
uint64_t string_bulk_cost(enum string_operation operation, uint64_t bytes);
