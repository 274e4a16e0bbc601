// Patterns that name functions.
#pragma once

#include "base/array.h"

#include <stdbool.h>

// Whether the pattern matches the whole name, or the name without its argument values, its clone
// suffix or symbol version, its parameter list and its return type.
bool pattern_matches_function(const char *pattern, const char *name);

// Warns that the option's pattern matched none of the names, and lists the nearest.
void pattern_warn_unmatched(const char *option, const char *pattern, const text_list *names);
