// `-o DIRECTORY/`: the files of a run go there, and are named after its program.
#pragma once

#include "base/error.h"
#include "launch/process.h"

bool directory_is_named(const char *pattern);

// Makes it and its parents, and says whether files can be written in it.
struct error *directory_make(const char *path);

// Returns the pattern for this run's files: DIRECTORY/PROGRAM.out, or PROGRAM-2.out and so on if
// another run has that name. The name is this process's for as long as it lives.
char *directory_take_name(const char *pattern, const struct process *first);
