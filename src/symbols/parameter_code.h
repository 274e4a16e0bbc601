// What a function's machine code says about its parameters and its result, where the ABI cannot:
// Rust has none that is fixed, and compilers change that of a function whose callers they all see.
#pragma once

#include "base/array.h"
#include "symbols/image.h"
#include "symbols/parameter_storage.h"

#include <elfutils/libdw.h>

// DWARF's numbers of registers.
#define STACK_POINTER 7
#define FIRST_VECTOR 17
#define DWARF_REGISTERS 33
#define NO_REGISTER DWARF_REGISTERS

// So many bytes of what the path gives at the entry. With a size of 0, nothing is known.
struct origin {
	unsigned size;
	struct value_path path;
};

// What a function's first instructions do with its arguments, up to its first branch or call.
struct prologue {
	struct origin registers[DWARF_REGISTERS]; // At their end, by DWARF's numbers.
	ARRAY_OF(struct stack_store {
		int64_t offset; // From the stack pointer at the entry.
		unsigned size;
		struct origin origin;
	}) stores; // In their order.
};

// The caller frees the stores.
struct prologue prologue_follow(struct image *image, uint64_t entry);

// What the register, by DWARF's number, holds at the entry.
struct origin origin_at_entry(unsigned number);

// Whether the instruction at the address returns, and is not a tail call.
bool code_returns_at(struct image *image, uint64_t address);

// Whether some caller in the unit reads that word of the function's result, which the compiler
// then cannot have removed. `otherwise` is the answer if nothing there calls it directly.
bool code_uses_result(struct image *image, Dwarf_Die *unit, uint64_t entry, unsigned word,
		      bool otherwise);
