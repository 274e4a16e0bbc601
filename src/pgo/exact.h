// Turns exact counts of a binary's instructions and branches into its traffic.
#pragma once

#include "pgo/code.h"
#include "pgo/traffic.h"

// At link-time addresses. Zeroed, it is empty.
struct exact_counts {
	// From a first instruction to a last. They may overlap, and hold calls.
	struct pair_counts runs;
	uint64_t instructions;

	// The rest lead from an instruction to the one that ran next. Returns and entries from
	// outside are missing.

	// With tail calls. One through a PLT stub names the stub's callee.
	struct pair_counts calls;
	// Jumps whose target is fixed, and some steps that are no jumps at all.
	struct pair_counts steps;
	// The indirect jumps that were counted, and others that are in `steps` too.
	struct pair_counts jumps;
};

void exact_counts_to_traffic(const struct exact_counts *counts, struct code *code,
			     struct traffic *out);
