// Finds the other files of everycall, relative to the running program, so that a tree can be moved.
#pragma once

#include "base/error.h"

#include <limits.h>

// A build has the file beside the program, and an installed tree has it in `folder`, such as "lib".
struct error *own_file_find(const char *name, const char *folder, char path[PATH_MAX]);
