// Context switches of a process and all its descendants, from perf_event_open().
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <stdbool.h>

enum switch_kind {
	SWITCH_BLOCKED,
	SWITCH_PREEMPTED,
	SWITCH_RUNNING,
	SWITCH_EXEC,
	SWITCH_LOST, // The kernel's buffer was full.
};

struct context_switch {
	uint64_t time; // By CLOCK_MONOTONIC.
	int32_t pid, tid;
	enum switch_kind kind;
};

// A zeroed one gives nothing.
struct switches {
	ARRAY_OF(struct switch_buffer) buffers; // One for each processor.
	ARRAY_OF(struct context_switch) pending;
};

// Call it before the process has threads or children.
struct error *switches_open(struct switches *switches, int pid);
void switches_close(struct switches *switches);

// Gives those up to a time that has passed, in order.
void switches_read(struct switches *switches, uint64_t until,
		   void (*visit)(void *context, const struct context_switch *record),
		   void *context);
