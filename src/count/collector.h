// The collector of `count`: a process beside the profiled ones, which reads symbols and writes the
// profiles. It ends after the last of its clients.
#pragma once

#include "count/config.h"
#include "launch/client.h"

struct collector_setup {
	struct count_config *config;
	int log_fd;
	int output_fd; // Or -1, if the output is a file by name.
};

// Runs in a new child of the first process.
_Noreturn void collector_run(const struct collector_setup *setup, struct process *first,
			     struct shared_session shared);
