// The executable or shared library that a profile is for. Addresses are link-time addresses.
#pragma once

#include "base/error.h"
#include "pgo/code.h"

struct binary {
	const char *path;
	struct image *image;
	struct code code;
	uint64_t preferred_base; // The page at which its code starts.
	bool is_relocatable;
	bool has_pseudo_probes;

	// The rest is there after binary_read_functions().
	struct subprograms *subprograms;
	bool has_flow_sensitive_discriminators;
	ARRAY_OF(uint64_t) entries; // In order.
};

// Fails if the file will not do, so that no time is spent on a run or a recording.
struct error *binary_open(const char *path, bool needs_debug_info, struct binary **out);
void binary_close(struct binary **binary); // Accepts NULL.

// Only for a binary that was opened with `needs_debug_info`. Does nothing a second time.
void binary_read_functions(struct binary *binary);

// Reads what is known of the code at the address now, so that it is at hand later.
void binary_prepare(struct binary *binary, uint64_t address);

// The name of the function that a branch to the address calls, or NULL.
const char *binary_entry_at(const struct binary *binary, uint64_t address);

#define DEBUG_FLAGS_ADVICE "build it with -g, and with Clang add -fdebug-info-for-profiling"
