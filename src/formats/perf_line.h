// Takes apart the first line of a sample from `perf script`. Its fields come in this order, and any
// may be missing:
//
//	my thread  4711/4712 [003] U 1234.567890:  250000 cpu-clock:  401165 main (/bin/prog)
//
// The time and the event end in a colon. The period and the address are known by the widths that
// perf pads them to.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The texts lie in the line. What is missing is NULL, or 0.
struct perf_line {
	size_t thread_length; // Of the fields that come before all those below.
	const char *time, *event, *frame;
	size_t event_length;
	uint64_t period;
	bool has_period;
};

// The line ends at a zero byte or a newline.
struct perf_line perf_line_split(const char *line);

bool perf_line_starts_with_address(const char *text);
