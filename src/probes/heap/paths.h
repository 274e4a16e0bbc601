// Finds the path of calls that has led a thread to an allocator. It needs no lock.
//
// Calls that allocate nothing cost nothing. A frame gets its path at the first allocation above it,
// and is then marked, so that the next search stops there.
#pragma once

#include "channel/heap.h"

// One slot's part of the search. A zeroed one is ready.
struct path_finder {
	uint32_t empty_path;
	uint32_t *known; // For each marked frame, by its depth.
	size_t capacity;
};

extern struct heap_table *heap_table;

// The path that ends with the top frame's call.
uint32_t paths_find(struct path_finder *finder, const struct slot *slot, uint32_t slot_index);
