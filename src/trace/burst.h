// The collector's inner loop, which nearly all events pass through. It does what lane.c would do
// for an ordinary entry or exit and its values, with its state in registers, and stops at anything
// else.
#pragma once

#include "trace/thread.h"

// Takes the events up to that time which are sure to be on the thread's lane. Returns the first
// event that it has not taken.
const struct raw_event *burst_take(const struct traced_thread *thread, uint64_t until,
				   const struct raw_event *event, const struct raw_event *end);
