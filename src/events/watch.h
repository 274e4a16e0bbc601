// Looks at each call as it ends, for --trigger and --mute-hot.
#pragma once

#include "events/lane.h"

// The context is that of a struct recording, where it leaves what has to be done.
void watch_call(struct lane_context *context, struct lane *lane, const struct trace_event *exit);
