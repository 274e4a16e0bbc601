// Reads /proc/self/maps, which unlike the loader's list takes no lock.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct mapping {
	uint64_t start, end, offset, inode;
	const char *path; // Empty if it has none.
};

// Visits the mappings in ascending order, until the visitor returns false. Returns whether they
// could be read.
bool maps_visit(bool (*visit)(void *context, const struct mapping *mapping), void *context);
