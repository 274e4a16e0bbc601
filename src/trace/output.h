// The file of `everycall trace`. The collector reads back what it writes, so what is meant for a
// pipe or a device goes through a temporary file.
#pragma once

#include "base/error.h"

struct trace_output {
	const char *path;
	int fd;
	int stream; // The pipe or device; or -1.
};

// An older file becomes PATH.old. The new one is locked until it is closed or unlocked.
struct error *trace_output_open(const char *path, struct trace_output *out);
void trace_output_unlock(const struct trace_output *output);
struct error *trace_output_deliver(const struct trace_output *output);
void trace_output_close(struct trace_output *output);

void trace_output_describe(const struct trace_output *output); // As a note, once it is whole.
