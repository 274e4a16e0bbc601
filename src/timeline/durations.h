// How long the calls of one function took, and which were the slowest. A zeroed one is empty.
#pragma once

#include "profile/histogram.h"
#include "timeline/bytes.h"
#include "timeline/event.h"

#define SLOWEST_KEPT 10

struct durations {
	struct histogram histogram;
	uint64_t unwound, unfinished; // How many of the calls have these flags.
	uint64_t bar;		      // Shorter calls cannot be among the slowest.
	uint32_t slowest_count;
	struct timed_call slowest[SLOWEST_KEPT]; // The slowest first.
};

void durations_add(struct durations *durations, struct timed_call call);
void durations_free(struct durations *durations);

// A copy of the histogram that knows the slowest calls and the fastest exactly. The caller frees
// it.
struct histogram durations_copy_histogram(const struct durations *durations);

// The calls are of one track. Decoding adds to what is there; `like` has their track and function.
void durations_encode(const struct durations *durations, struct bytes *out);
void durations_decode(struct byte_reader *reader, struct timed_call like, struct durations *sum);
