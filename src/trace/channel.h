// The collector's side of the shared memory's life.
#pragma once

#include "base/error.h"
#include "channel/trace.h"
#include "trace/config.h"

// The segment goes when the last process has left it.
struct error *channel_create(const struct trace_config *config, int *segment,
			     struct trace_channel **out);

// The producers learn now that nobody drains their rings, though the collector's process stays.
void channel_end_life(struct trace_channel *channel);
