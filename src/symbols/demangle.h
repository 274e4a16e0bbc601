// Turns C++ and Rust symbols into the names that their authors wrote.
#pragma once

#include <stdbool.h>

bool is_mangled(const char *symbol);

// Returns new text. A symbol version stays, and a name that is not mangled is copied.
char *demangle(const char *symbol);

// A copy of a demangled C++ name without its parameter list, or NULL if it has none.
char *demangle_drop_parameters(const char *name);
