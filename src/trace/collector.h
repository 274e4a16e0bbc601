// The process that drains the rings and writes the trace.
//
// It is apart from the command's own process, so that it can finish the file if that is killed, and
// go on for children that outlive the program.
#pragma once

#include "channel/trace.h"
#include "trace/config.h"

enum collector_stage {
	COLLECTOR_STARTING,
	COLLECTOR_RECORDING, // The program may start.
	COLLECTOR_LINGERING, // The program has ended, but others still record.
	COLLECTOR_FINISHED,
	COLLECTOR_FAILED, // It has said why.
};

// Memory that the command's process shares with the collector and, until exec, with the program.
struct trace_status {
	_Atomic uint32_t stage; // A futex.
	_Atomic bool has_ended, has_descendants, has_failed_to_start;
	int wait_status;
};

struct trace_job {
	const struct trace_config *config;
	const char *command;
	struct trace_channel *channel;
	struct trace_status *status;
	int output_fd;
	int waiter, program; // Process ids.
};

_Noreturn void trace_collector_run(const struct trace_job *job);
