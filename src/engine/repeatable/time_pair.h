// A timespec or a timeval, and the same time in nanoseconds.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NANOSECOND 1l
#define MICROSECOND 1000l
#define MILLISECOND 1000000l
#define SECOND 1000000000l

// Longer times are taken never to come, so that sums of times cannot overflow.
#define LONGEST_SECONDS (INT64_MAX / SECOND / 2)

struct time_pair {
	int64_t seconds, fraction;
};

// `unit` is that of the fraction.
static inline bool time_pair_is_valid(struct time_pair pair, int64_t unit)
{
	return pair.seconds >= 0 && pair.fraction >= 0 && pair.fraction < SECOND / unit;
}

// Returns a negative number for an invalid time, and for one that never comes.
static inline int64_t time_from_pair(struct time_pair pair, int64_t unit)
{
	if (!time_pair_is_valid(pair, unit) || pair.seconds > LONGEST_SECONDS)
		return -1;
	return pair.seconds * SECOND + pair.fraction * unit;
}

static inline struct time_pair time_to_pair(int64_t time, int64_t unit)
{
	return (struct time_pair){ time / SECOND, time % SECOND / unit };
}
