// Where the System V ABI for x86-64 puts the arguments and the result of a C or C++ function.
#pragma once

#include "symbols/parameter_storage.h"
#include "symbols/parameter_types.h"

// What the result and the arguments so far have taken. It starts zeroed but for `is_clang`.
struct abi_call {
	bool is_clang;
	unsigned integers, vectors;
	uint64_t stack;
	bool is_lost; // An argument could not be classified, so later ones cannot be found.
};

// Call this first, unless the function returns nothing. An empty storage means that it is not
// known.
struct storage abi_take_result(struct abi_call *call, Dwarf_Die type);
struct storage abi_take_argument(struct abi_call *call, Dwarf_Die type);
