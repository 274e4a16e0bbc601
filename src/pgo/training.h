// Runs a command under the translator, and writes a profile of the binary from the exact counts of
// all its processes and threads.
#pragma once

#include "pgo/output.h"

// Returns only on failure, with the exit status in *status: this process becomes the program.
struct error *training_run(const char *binary_path, const struct pgo_output *output,
			   uint64_t code_cache_size, char *const *command, int *status);
