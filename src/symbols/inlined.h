// Which calls were inlined at each address of one compilation unit, or of one function.
#pragma once

#include "base/names.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

#define NOT_INLINED UINT32_MAX

struct inlined_call {
	const char *name;	      // The callee's linkage name, if it has one.
	uint32_t caller;	      // The inlined call that holds this one, or NOT_INLINED.
	uint32_t declared_line;	      // Of the callee.
	uint32_t line, discriminator; // Of the call.
	uint32_t declared_file, file; // Numbers in the unit's line table; or UINT32_MAX.
};

// Holds from its address up to the next row's.
struct inlined_row {
	uint64_t address;
	uint32_t call; // The innermost, or NOT_INLINED.
};

struct inlined_calls {
	ARRAY_OF(struct inlined_call) calls;
	ARRAY_OF(struct inlined_row) rows;
};

// Reads what is under the entry. Returns false if that is damaged, and keeps what could be read.
// The calls' names are kept in `names`, so equal ones are the same pointer.
bool inlined_read(Dwarf_Die *root, struct names *names, struct inlined_calls *out);
void inlined_free(struct inlined_calls *inlining);

// The innermost call at the address, or NOT_INLINED. Lowers *end to where that may change.
uint32_t inlined_find(const struct inlined_calls *inlining, uint64_t address, uint64_t *end);
