// The symbols of a file's variables, and of the functions that other files can call.
#pragma once

#include "base/array.h"

#include <libelf.h>
#include <stdint.h>

struct global {
	uint64_t start, size;
	const char *symbol; // A function has no name and no size here: its piece has them.
};

typedef ARRAY_OF(struct global) global_list;

// In the order of their addresses. `with_symbols` is the file that has the full table.
global_list global_symbols_read(Elf *file, Elf *with_symbols);
void global_symbols_free(global_list *list);
