// Runs a program beside a collector, waits until the trace is whole, and ends as the program did.
#pragma once

#include "base/error.h"
#include "trace/config.h"

// Does not return if a signal ended the program.
struct error *launch_trace(const struct trace_config *config, const char *program,
			   char *const *command, int *status);
