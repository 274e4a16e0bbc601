// Runs a program that was built with hooks.
#pragma once

#include "base/error.h"
#include "launch/process.h"

#include <stdbool.h>

// Whether the program, or a library that it starts with, calls the hooks or <everycall.h>.
bool hooks_are_in(const char *program);

// The same for the program that another process is about to run, in its environment and directory.
bool hooks_are_in_next(const struct process *next, const char *path);

// Returns only if it fails, with the exit status for that.
struct error *hooks_exec(int segment, const char *program, char *const *command, int *status);
