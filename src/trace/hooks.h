// Runs a program that was built with hooks.
#pragma once

#include "base/error.h"
#include "launch/process.h"
#include "trace/config.h"

#include <stdbool.h>

enum hook_kind {
	// Those of `everycall config --cflags`, which see arguments. A static program may have
	// them.
	HOOKS_BARE = 1,
	HOOKS_INSTRUMENTED = 2, // Those of -finstrument-functions.
	HOOKS_API = 4,		// The functions of <everycall.h>.
};

// The kinds that the program, or a library that it starts with, calls.
unsigned hooks_in(const char *program);

// The same for the program that another process is about to run, in its environment and directory.
unsigned hooks_in_next(const struct process *next, const char *path);

// Whether hooks of those kinds can record what the user has asked for.
bool hooks_suffice(unsigned kinds, const struct trace_config *config);

// Returns only if it fails, with the exit status for that.
struct error *hooks_exec(int segment, const char *program, char *const *command, int *status);
