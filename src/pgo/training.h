// Runs a command under the translator, and writes a profile of the binary from the exact counts of
// all its processes and threads.
#pragma once

#include "count/config.h"
#include "pgo/output.h"

// `config` has the defaults of `count`, and the user's size of the code cache.
// Returns only on failure, with the exit status in *status: this process becomes the program.
struct error *training_run(const char *binary_path, const struct pgo_output *output,
			   struct count_config config, char *const *command, int *status);
