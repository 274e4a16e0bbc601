// One function's parameters and result, each with its type and where it is.
//
// The ABI says where, unless the compiler has changed how the function is called. Then only its own
// word counts: a value that it does not locate is taken to be removed.
#pragma once

#include "base/array.h"
#include "symbols/image.h"
#include "symbols/parameter_storage.h"
#include "symbols/parameter_types.h"

struct signature_entry {
	char *name; // Empty if it has none.
	Dwarf_Die type;
	struct storage storage;
	bool is_unknown; // What its storage lacks may be there, but cannot be found.
};

struct signature {
	ARRAY_OF(struct signature_entry) entries; // The result is the last, if there is one.
	bool has_result_pointer, is_variadic;
	bool follows_abi;
};

// Returns false if the unit does not describe the function. The caller frees the signature anyway.
bool signature_read(struct image *image, Dwarf_Die *unit, const struct piece *entry,
		    struct signature *out);
void signature_free(struct signature *signature);
