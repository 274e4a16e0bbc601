// Names the generated functions of translated processes, from their perf maps.
#pragma once

#include "symbols/perf_map.h"
#include "timeline/catalog.h"

// A function that had no name when it first ran. Java writes its map only at exit.
struct nameless_function {
	uint32_t function, map;
	uint64_t map_size;
};

struct generated_code {
	struct names modules; // The numbers of the channel's modules, in the order of the maps.
	ARRAY_OF(struct perf_map) maps;
	ARRAY_OF(struct nameless_function) nameless;
};

// The module stands for the generated code of the process.
void generated_add_process(struct generated_code *code, uint32_t module, int pid);

// Returns false if the module is a file.
bool generated_find_map(const struct generated_code *code, uint32_t module, uint32_t *map);

// Returns new text, or NULL.
char *generated_name(const struct generated_code *code, uint32_t map, uint64_t address,
		     uint64_t map_size);

// Gives the nameless functions the names that have been written since.
void generated_rename(const struct generated_code *code, struct catalog *catalog);
