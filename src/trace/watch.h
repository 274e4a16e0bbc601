// Looks at each call as it ends, for --trigger and --mute-hot.
#pragma once

#include "trace/lane.h"

// A function is judged by so many calls at a time.
#define JUDGED_CALLS 2048
#define TINY_DURATION 500

// Returns false, with the call not counted, if watch_call() has more to do about it.
static inline bool watch_count_call(struct function_rule *rule, uint64_t duration)
{
	if (duration > rule->alarm || rule->calls == JUDGED_CALLS)
		return false;
	rule->calls++;
	rule->tiny_calls += duration < TINY_DURATION;
	return true;
}

// The context is that of a struct recording, where it leaves what has to be done.
void watch_call(struct lane_context *context, struct lane *lane, const struct trace_event *exit);
