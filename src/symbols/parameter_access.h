// Goes from a parameter through its members to a recipe.
#pragma once

#include "symbols/parameter_signature.h"
#include "symbols/parameters.h"

// Fills in the reader but for its name. `steps` is what follows the parameter's name in the ARG.
// With `as_text`, a pointer or an array of any type is read as a C string.
struct error *access_compile(const struct signature_entry *parameter, const char *steps,
			     bool as_text, struct argument_reader *reader);
