// Names of generated code, from the file /tmp/perf-PID.map that a runtime writes.
#pragma once

#include "base/names.h"

#include <stdio.h>
#include <time.h>

struct perf_symbol {
	uint64_t start, size;
	uint64_t line_end; // An offset in the file.
	uint32_t name;
};

// Only the first four need be set. The file is opened when a name is asked for.
struct perf_map {
	int pid;		    // As the process knows it.
	int host_pid;		    // As the reader does; or 0.
	struct timespec not_before; // An older file is that of an earlier process with the same id.
	bool joins_all_tiers;

	FILE *file;
	bool is_refused;
	uint64_t size_read;
	ARRAY_OF(struct perf_symbol) symbols;
	size_t sorted;	  // How many of the first symbols are in order.
	uint64_t largest; // Of those.
	struct names names;
	struct names
		compiled; // The JavaScript functions that have machine code, by their plain names.
};

// Reads what was added since the last call. A line that makes no sense gives no name.
void perf_map_update(struct perf_map *map);
void perf_map_free(struct perf_map *map);

// Names the code that was at the address when the file had so many bytes: by the last line about it
// that was written by then, or else by the first that came later. Returns new text, or NULL.
//
// V8 marks each tier of a function with a sign, as in "JS:*f". A function that has several, or with
// `joins_all_tiers` any function, is named without it.
char *perf_map_name(const struct perf_map *map, uint64_t address, uint64_t map_size);

// Where such a sign is in the name; or NULL.
const char *perf_map_tier_sign(const char *name);
