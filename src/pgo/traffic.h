// What ran in one binary, at its link-time addresses. Samples and exact counts both come to this,
// and every format is written from it.
#pragma once

#include "pgo/pair_counts.h"

// Stands for any address that is not one of the binary's instructions.
#define EXTERNAL 1

// Both lists are in order.
struct traffic {
	// Each instruction from `from` up to and including `to` ran, straight through, so often.
	pair_list ranges;
	// Taken jumps, calls and returns. The source may be EXTERNAL.
	pair_list branches;
};

// The instructions from `start` up to, but without, `end` each ran `count` times in all.
struct stretch {
	uint64_t start, end, count;
};

typedef ARRAY_OF(struct stretch) stretch_list;

// Adds up the ranges where they overlap. The stretches are in order.
stretch_list stretches_of(const pair_list *ranges);

void traffic_free(struct traffic *traffic);

// What to divide counts by, so that the largest is no more than the limit.
static inline uint64_t scale_divisor(uint64_t largest, uint64_t limit)
{
	return largest > limit ? (largest - 1) / limit + 1 : 1;
}

// What ran must not seem never to have run.
static inline uint64_t scaled(uint64_t count, uint64_t divisor)
{
	return count ? MAX(count / divisor, 1) : 0;
}
