// Turns the events' clock into nanoseconds of CLOCK_MONOTONIC since the trace began.
#pragma once

#include "channel/trace.h"

// An event has so many bits of its time. As the scale's shift too, it saves an instruction.
#define CLOCK_SHIFT 48

struct trace_clock {
	bool uses_system_clock;
	uint64_t monotonic_start, epoch_start;
	uint64_t anchor_ticks, anchor_time; // A recent moment, on both clocks.
	int64_t scale;			    // Nanoseconds for 2^CLOCK_SHIFT ticks.
};

// Whether the time stamp counter runs evenly, and in step on all processors.
bool clock_can_use_tsc(void);

void clock_start(struct trace_clock *clock, bool uses_system_clock);

// Also keeps the conversion in step with the system's clock.
uint64_t clock_now(struct trace_clock *clock);

// Only the low 48 bits of the ticks matter; they last for hours. The ticks are from after
// the start.
static inline uint64_t clock_time(const struct trace_clock *clock, uint64_t ticks)
{
	int64_t since = (int64_t)((ticks - clock->anchor_ticks) << (64 - CLOCK_SHIFT));
	return clock->anchor_time + (int64_t)((__int128)since * clock->scale >> 64);
}

static inline uint64_t clock_event_time(const struct trace_clock *clock,
					const struct raw_event *event)
{
	return clock_time(clock, (uint64_t)event->time_high << 32 | event->time_low);
}
