// Starts the collector, and turns the calling process into the profiled program.
#pragma once

#include "base/error.h"
#include "count/config.h"

// The settings have been derived. Returns only on failure, with the exit status for it in *status.
struct error *launch_count(struct count_config *config, char *const *command, int *status);
