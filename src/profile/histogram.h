// The distribution of many durations, in little memory. Histograms add up without loss.
//
// The buckets are part of the trace format: each value below 128 has its own, and above that each
// doubling has 64. Values are below 2^63. A zeroed histogram is empty.
#pragma once

#include "base/array.h"

#define HISTOGRAM_PRECISION 6
#define HISTOGRAM_BUCKETS ((65 - HISTOGRAM_PRECISION) << HISTOGRAM_PRECISION)

struct histogram {
	uint64_t count, least, greatest;
	uint64_t *buckets; // The counts of the buckets from `first` on.
	uint32_t first, length;
	ARRAY_OF(uint64_t) known; // Those of the counted values that are known exactly.
};

struct bucket_range {
	uint64_t from, to; // The least value and the greatest.
};

static inline uint32_t histogram_bucket(uint64_t value)
{
	// The top of a double is its logarithm, and is had faster than by a bit scan.
	union {
		double number;
		uint64_t bits;
	} converted = { (double)(int64_t)value };
	uint32_t bucket = (converted.bits >> (52 - HISTOGRAM_PRECISION)) -
			  ((1022 + HISTOGRAM_PRECISION) << HISTOGRAM_PRECISION);
	return value < 1u << HISTOGRAM_PRECISION ? value : bucket;
}

struct bucket_range histogram_range(uint32_t bucket);

void histogram_add(struct histogram *histogram, uint64_t value);

// Counts values of which only the bucket is known. The caller keeps `least` and `greatest` true.
void histogram_add_to_bucket(struct histogram *histogram, uint32_t bucket, uint64_t times);

void histogram_merge(struct histogram *to, const struct histogram *from);
void histogram_free(struct histogram *histogram);

// The least value that `percent` of all do not exceed, to within 1%; 0 if there are none. The least
// and the greatest of all are exact.
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);

// The bucket of that value. The histogram must not be empty.
uint32_t histogram_percentile_bucket(const struct histogram *histogram, unsigned percent);
