// The collector: a process beside the profiled ones, which reads symbols and writes the profiles.
//
// It has one thread for each session, and ends after the last of them.
#pragma once

#include "count/dump.h"

struct collector_setup {
	const struct count_config *config;
	struct session_settings settings;
	int log_fd;
	int output_fd; // Or -1, if the output is a file by name.
};

// Runs in a new child of the first process.
_Noreturn void collector_run(struct collector_setup *setup, struct process *first,
			     struct shared_session shared);

// For the threads that serve sessions.

// Starts to serve a new session, and takes the process. Returns the segment or a negative number.
int collector_add(struct process *process, uid_t user, const struct client *parent);
void collector_cancel(int segment);

// Returns whether all processes but the first have ended in that time.
bool collector_wait_for_others(unsigned seconds);

// The client will write nothing more. Returns whether it was the last, and the collector is about
// to end as a child of its process.
bool collector_retire(const struct client *client, bool process_goes_on);
