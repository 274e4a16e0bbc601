// Reads the kernel's list of this process's mappings, in the form of /proc/self/maps.
#pragma once

#include "runtime/buffer.h"

#include <stdbool.h>
#include <stdint.h>

struct maps_line {
	uint64_t start, end, offset, inode;
	const char *rest; // What follows the addresses: a blank, then the permissions.
	const char *name; // It ends with the line, and is empty for anonymous memory.
};

// Returns false if the line describes no mapping.
bool kernel_maps_parse(const char *text, struct maps_line *out);

// Finds the mapping that holds the address. The line points into `text`, which the caller frees.
bool kernel_maps_find(uint64_t address, struct buffer *text, struct maps_line *out);
