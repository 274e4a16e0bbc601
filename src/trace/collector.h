// The process that drains the rings and writes the trace.
//
// It is apart from the command's own process, so that it can finish the file if that is killed, and
// go on for children that outlive the program.
#pragma once

#include "channel/session.h"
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
	int session; // The segment of a translated program's, from COLLECTOR_RECORDING on.
};

struct trace_job {
	const struct trace_config *config;
	char *const *command;
	struct session_settings *settings; // The engine's, if the program is translated.
	struct trace_channel *channel;
	struct trace_status *status;
	int output_fd;
	int waiter, program; // Process ids.
};

_Noreturn void trace_collector_run(const struct trace_job *job);
