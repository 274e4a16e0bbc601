// Runs a program beside a collector, waits until the trace is whole, and ends as the program did.
#pragma once

#include "base/error.h"
#include "trace/config.h"

// Makes this process the program, recording into that segment. Returns only if it fails, with the
// exit status for that.
typedef struct error *program_starter(const struct trace_config *config, int segment,
				      const char *program, char *const *command, int *status);

// Does not return if a signal ended the program.
struct error *launch_trace(const struct trace_config *config, program_starter *start_program,
			   const char *program, char *const *command, int *status);
