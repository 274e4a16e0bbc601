// The files that traced processes run code from, each read once.
#pragma once

#include "channel/trace.h"
#include "timeline/catalog.h"
#include "trace/generated.h"
#include "trace/hooked_code.h"

struct modules {
	struct trace_channel *channel;
	struct catalog *catalog;
	ARRAY_OF(struct hooked_code) files;    // For each of the catalog's modules.
	ARRAY_OF(struct loaded_module) loaded; // For each of the channel's.
	uint32_t first_unopened;
	struct generated_code generated;
	ARRAY_OF(uint32_t) newest; // For each process, the last module that it has mapped.
};

// Reads the files that processes have announced, and lets those go on.
void modules_open_new(struct modules *modules);

struct code_place {
	uint32_t module;	   // In the catalog; or NO_MODULE.
	uint64_t address;	   // At link time.
	const struct piece *piece; // NULL if it is in no known function.
};

// The number is the channel's.
struct code_place modules_locate(const struct modules *modules, uint32_t number, uint64_t address);

// The process that has mapped the module.
uint32_t modules_process_of(const struct modules *modules, uint32_t number);

// Names the global that the address points into, among the files that either process has mapped.
// Returns a new text, or NULL.
char *modules_name_global(const struct modules *modules, uint32_t process, uint32_t ancestor,
			  uint64_t address);

// Gives each of the catalog's functions its file and line, and generated ones their late names.
void modules_find_sources(const struct modules *modules);

// Whether the program has functions of its own that have no hooks.
bool modules_are_partly_hooked(const struct modules *modules);
