// Turns the events' clock into nanoseconds of CLOCK_MONOTONIC since the trace began.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct trace_clock {
	bool uses_system_clock;
	uint64_t monotonic_start, epoch_start;
	uint64_t anchor_ticks, anchor_time; // A recent moment, on both clocks.
	int64_t scale;			    // Nanoseconds for 2^32 ticks.
};

// Whether the time stamp counter runs evenly, and in step on all processors.
bool clock_can_use_tsc(void);

void clock_start(struct trace_clock *clock, bool uses_system_clock);

// Also keeps the conversion in step with the system's clock.
uint64_t clock_now(struct trace_clock *clock);

// Only the low 48 bits of the ticks matter; they last for hours.
static inline uint64_t clock_time(const struct trace_clock *clock, uint64_t ticks)
{
	int64_t since = (int64_t)((ticks - clock->anchor_ticks) << 16) >> 16;
	int64_t time =
		(int64_t)clock->anchor_time + (int64_t)((__int128)since * clock->scale >> 32);
	return time < 0 ? 0 : time;
}
