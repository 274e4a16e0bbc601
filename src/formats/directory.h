// Finds the profiles and traces in a directory.
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <stdbool.h>

typedef ARRAY_OF(char *) path_list;
void path_list_free(path_list *paths); // For CLEANUP too.

bool directory_exists(const char *path);

// Copies the paths, and replaces each directory among them with its profiles and traces, in the
// order of their names. It is an error if a directory has none. Subdirectories are not searched.
struct error *directory_expand(const char *const *paths, size_t count, path_list *out);

// The name of the newest profile or trace in the current directory, for the caller to free.
struct error *directory_find_newest(char **name);
