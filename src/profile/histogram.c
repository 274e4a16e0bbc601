#include "profile/histogram.h"

#include "base/memory.h"

#include <string.h>

// Each doubling of the value is divided into 2^PRECISION buckets.
#define PRECISION 8

static uint32_t bucket_of(uint64_t value)
{
	int shift = MAX(63 - __builtin_clzll(value | 1) - PRECISION, 0);
	return (shift << PRECISION) + (value >> shift);
}

static uint64_t middle_of(uint32_t bucket)
{
	int shift = MAX((int)(bucket >> PRECISION) - 1, 0);
	return ((uint64_t)(bucket - (shift << PRECISION)) << shift) + (1ul << shift) / 2;
}

static void make_room(struct histogram *histogram, uint32_t bucket)
{
	const uint32_t slack = 16;
	uint32_t first = bucket - MIN(bucket, slack), end = bucket + slack;
	if (histogram->length) {
		first = MIN(first, histogram->first);
		end = MAX(end, histogram->first + histogram->length);
	}
	uint64_t *counts = allocate(end - first, sizeof(*counts));
	if (histogram->length)
		memcpy(counts + (histogram->first - first), histogram->counts,
		       histogram->length * sizeof(*counts));
	free(histogram->counts);
	histogram->counts = counts;
	histogram->first = first;
	histogram->length = end - first;
}

static void count_in(struct histogram *histogram, uint32_t bucket, uint64_t times)
{
	if (bucket - histogram->first >= histogram->length)
		make_room(histogram, bucket);
	histogram->counts[bucket - histogram->first] += times;
	histogram->count += times;
}

static void widen(struct histogram *histogram, uint64_t least, uint64_t greatest)
{
	histogram->least = histogram->count ? MIN(histogram->least, least) : least;
	histogram->greatest = MAX(histogram->greatest, greatest);
}

void histogram_add(struct histogram *histogram, uint64_t value, uint64_t times)
{
	if (!times)
		return;
	widen(histogram, value, value);
	count_in(histogram, bucket_of(value), times);
}

void histogram_merge(struct histogram *to, const struct histogram *from)
{
	if (!from->count)
		return;
	widen(to, from->least, from->greatest);
	for (uint32_t i = 0; i < from->length; i++)
		if (from->counts[i])
			count_in(to, from->first + i, from->counts[i]);
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
	uint64_t rank = ((unsigned __int128)histogram->count * percent + 99) / 100, seen = 0;
	if (rank <= 1)
		return histogram->least;
	if (rank >= histogram->count)
		return histogram->greatest;
	uint32_t i = 0;
	while ((seen += histogram->counts[i]) < rank)
		i++;
	uint64_t value = middle_of(histogram->first + i);
	return MIN(MAX(value, histogram->least), histogram->greatest);
}
