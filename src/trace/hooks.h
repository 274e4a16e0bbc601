// Runs a program that was built with hooks.
#pragma once

#include "base/error.h"

#include <stdbool.h>

// Whether the program, or a library that it starts with, calls the hooks or <everycall.h>.
bool hooks_are_in(const char *program);

// Returns only if it fails, with the exit status for that.
struct error *hooks_exec(int segment, const char *program, char *const *command, int *status);
