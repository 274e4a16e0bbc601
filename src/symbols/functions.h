// The functions of one ELF file, from its symbol tables and, where those are silent, its unwind
// tables. Addresses are link-time addresses. A table is immutable: threads share it freely.
#pragma once

#include "base/array.h"

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

enum piece_kind {
	PIECE_FUNCTION,
	PIECE_COLD,
	PIECE_STUB, // One entry of a PLT section.
};

// A run of one function's code.
struct piece {
	uint64_t start, size;
	uint64_t function; // Its function's entry; its own start if that is not known.
	const char *name;  // Mangled; NULL if there is none.
	enum piece_kind kind;
};

struct functions {
	ARRAY_OF(struct piece) pieces;	// Sorted, and not overlapping.
	ARRAY_OF(char *) string_tables; // Hold the names.
};

// `debug` has all the symbols, and `mini_debug` those that `elf` does not export. Each may be NULL.
void functions_read(Elf *elf, Elf *debug, Elf *mini_debug, struct functions *out);
void functions_free(struct functions *functions);

const struct piece *functions_find(const struct functions *functions, uint64_t address);
