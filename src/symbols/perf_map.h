// Names of generated code, from the file /tmp/perf-PID.map that a runtime writes.
#pragma once

#include "base/array.h"

#include <stdint.h>

struct perf_symbol {
	uint64_t start, size;
	char *name;
	size_t line; // A later line replaces an earlier one.
};

struct perf_map {
	ARRAY_OF(struct perf_symbol) symbols;
	uint64_t largest;
};

// A missing file, or a line that makes no sense, gives no names.
void perf_map_read(const char *path, struct perf_map *out);
void perf_map_free(struct perf_map *map);

const struct perf_symbol *perf_map_find(const struct perf_map *map, uint64_t address);
