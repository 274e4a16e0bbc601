// The collector's inner loop, which nearly all events pass through. It does what lane.c would do
// for an ordinary entry or exit, with its state in registers, and stops at anything else.
#pragma once

#include "trace/clock.h"
#include "trace/stacks.h"

// Takes the events up to that time whose stack addresses are in the range. Returns the first event
// that it has not taken.
const struct raw_event *burst_take(struct lane *lane, const struct trace_clock *clock,
				   struct address_range around, uint64_t until,
				   const struct raw_event *event, const struct raw_event *end);
