// Fits printable text into a number of columns. Each shortener returns new text.
#pragma once

#include <stddef.h>

size_t columns_of(const char *text);

// Gives up a function's least telling parts first: the return type, the deepest template arguments,
// the parameters, the outer scopes. The values of a function that is split by argument stay.
char *short_name(const char *name, size_t columns);

char *short_text(const char *text, size_t columns);   // Keeps the beginning.
char *short_path(const char *path, size_t columns);   // Keeps the end.
char *short_middle(const char *text, size_t columns); // Keeps both.

// Steps of short_name(), each of which returns new text.
char *short_name_everyday(const char *name); // With std::string for its long spelling, and so on.
char *short_name_without_version(const char *name);
char *short_name_without_signature(const char *name);
