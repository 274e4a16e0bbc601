// Moves the engine's knowledge of translated code to a file, and back: see saved_code.h.
//
// A file with variables that the code depends on lists them once, for both directions:
//
//	SAVED_STATE
//	{
//		SAVED_VALUE(row_count);
//		SAVED_ROWS(rows, row_count);
//		saved_map(&by_address);
//	}
//
// They may point into the code cache and the engine, whose addresses are fixed, and nowhere else.
// The session's counts have been restored by then, but not its tables.
#pragma once

#include "runtime/map.h"

#include <stdbool.h>
#include <stddef.h>

#define SAVED_STATE                                                                    \
	static void transfer_state(void);                                              \
	static void (*const state_transferrer)(void)                                   \
		__attribute__((used, section("state_transferrers"))) = transfer_state; \
	static void transfer_state(void)

#define SAVED_VALUE(variable) saved_bytes((void *)&(variable), sizeof(variable))
#define SAVED_ROWS(rows, count) saved_bytes((void *)(rows), (count) * sizeof(*(rows)))

// A long range that starts a page is restored by mapping the file, so that it costs nothing until
// it is used. The rest of its last page must then belong to it.
void saved_bytes(void *start, size_t size);
void saved_bytes_in_place(void *start, size_t size); // Copies them, and so keeps huge pages.
void saved_map(struct map *map);
bool saved_state_is_restoring(void);

// These return 0 or a negative errno value. The second is for an engine that has translated
// nothing.
long saved_state_write(int fd);
long saved_state_restore(int fd);
