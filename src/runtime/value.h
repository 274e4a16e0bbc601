// Reads an argument or a result in the user's process, for the engine and the recorder alike.
#pragma once

#include "channel/value.h"

#include <stddef.h>

// Copies the program's memory. Returns false if it cannot be read, and never faults.
typedef bool value_loader(const struct call_registers *registers, void *to, uint64_t from,
			  size_t size);

// A number is left as the path gives it: see recipe_narrow().
void value_read(const struct value_recipe *recipe, const struct call_registers *registers,
		value_loader *load, struct raw_value *out);
