// The code mappings of a process, as far as they are known. A zeroed space is empty.
#pragma once

#include "base/array.h"

#include <stdbool.h>

struct mapping {
	uint64_t start, end;
	uint64_t bias; // Run-time address minus link-time address.
	uint32_t pid;  // Of the process that made it.
	bool is_of_binary;
};

typedef ARRAY_OF(struct mapping) address_space; // In order, and not overlapping.

// Replaces whatever was mapped there.
void address_space_map(address_space *space, struct mapping mapping);

// The highest mapping that has any address from `start` up to `end`; or NULL.
static inline const struct mapping *address_space_find(const address_space *space, uint64_t start,
						       uint64_t end)
{
	size_t before =
		array_count_up_to(space->items, space->count, sizeof(*space->items), end - 1);
	return before && start < space->items[before - 1].end ? &space->items[before - 1] : NULL;
}
