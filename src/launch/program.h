// Finds the program that a command names, as a shell does.
#pragma once

#include "base/error.h"

#include <stdbool.h>

// The path is that of the first executable file on PATH, or else of the first file, whose fault
// shows when it is run. An error means STATUS_NOT_FOUND.
struct error *program_find(const char *name, char **path);

// The same, among the files on PATH that pass the test. Returns NULL if there is none.
char *program_find_where(const char *name, bool (*is_wanted)(const char *path));
