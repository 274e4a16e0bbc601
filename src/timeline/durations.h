// How long the calls of one function took. A zeroed one is empty.
//
// The buckets are part of the file format. They are exact below 128 ns, and 1/64 of a doubling
// above that.
#pragma once

#include "timeline/bytes.h"
#include "timeline/event.h"

#define DURATION_PRECISION 6
#define DURATION_BUCKETS ((65 - DURATION_PRECISION) << DURATION_PRECISION)
#define SLOWEST_KEPT 10

struct durations {
	uint64_t count, least, greatest;
	uint64_t *buckets; // The counts of those from `first` on.
	uint32_t first, length;
	uint64_t unwound, unfinished; // How many of the calls have these flags.
	uint64_t bar;		      // Shorter calls cannot be among the slowest.
	uint32_t slowest_count;
	struct timed_call slowest[SLOWEST_KEPT]; // The slowest first.
};

static inline uint32_t duration_bucket(uint64_t duration)
{
	// The top of a double is its logarithm, and is had faster than by a bit scan.
	union {
		double number;
		uint64_t bits;
	} value = { (double)(int64_t)duration };
	uint32_t bucket = (value.bits >> (52 - DURATION_PRECISION)) -
			  ((1022 + DURATION_PRECISION) << DURATION_PRECISION);
	return duration < 1u << DURATION_PRECISION ? duration : bucket;
}

// The least and the greatest duration in a bucket.
struct window duration_range(uint32_t bucket);

void durations_free(struct durations *durations);

// The bucket of the least duration that `percent` of the calls do not exceed. There must be calls.
uint32_t durations_percentile(const struct durations *durations, unsigned percent);

void durations_add(struct durations *durations, struct timed_call call);

// The calls are of one track. Decoding adds to what is there; `like` has their track and function.
void durations_encode(const struct durations *durations, struct bytes *out);
void durations_decode(struct byte_reader *reader, struct timed_call like, struct durations *sum);
