// Turns exact counts of a binary's instructions and branches into its traffic.
#pragma once

#include "pgo/code.h"
#include "pgo/traffic.h"

// At link-time addresses. Zeroed, it is empty.
struct exact_counts {
	struct pair_counts
		runs; // From a first instruction to a last; they may overlap and hold calls.
	uint64_t instructions;

	// Each from an instruction to one that ran after it. What returns or comes from outside is
	// missing.
	struct pair_counts
		calls; // With tail calls. One through a PLT stub names the stub's callee.
	struct pair_counts
		steps; // Jumps whose target is fixed, and some steps that are no jumps at all.
	struct pair_counts
		jumps; // The indirect ones that were counted, and others that are in `steps`.
};

void exact_counts_to_traffic(const struct exact_counts *counts, struct code *code,
			     struct traffic *out);
