#include "profile/histogram.h"

#include <string.h>

#define OCTAVE (1u << HISTOGRAM_PRECISION)

// A percentile is given with this many significant bits, which is three digits or so.
#define REPORTED_BITS 9

struct bucket_range histogram_range(uint32_t bucket)
{
	uint32_t shift = MAX(bucket >> HISTOGRAM_PRECISION, 1) - 1;
	uint64_t least = (uint64_t)(bucket - shift * OCTAVE) << shift;
	return (struct bucket_range){ least, least + ((1ul << shift) - 1) };
}

static void make_room(struct histogram *histogram, uint32_t bucket)
{
	uint32_t first = bucket - bucket % OCTAVE, end = first + OCTAVE;
	if (histogram->length) {
		first = MIN(first, histogram->first);
		end = MAX(end, histogram->first + histogram->length);
	}
	uint64_t *buckets = allocate(end - first, sizeof(*buckets));
	if (histogram->length)
		memcpy(buckets + (histogram->first - first), histogram->buckets,
		       histogram->length * sizeof(*buckets));
	free(histogram->buckets);
	histogram->buckets = buckets;
	histogram->first = first;
	histogram->length = end - first;
}

void histogram_add_to_bucket(struct histogram *histogram, uint32_t bucket, uint64_t times)
{
	if (bucket - histogram->first >= histogram->length)
		make_room(histogram, bucket);
	histogram->buckets[bucket - histogram->first] += times;
	histogram->count += times;
}

static void widen(struct histogram *histogram, uint64_t least, uint64_t greatest)
{
	histogram->least = histogram->count ? MIN(histogram->least, least) : least;
	histogram->greatest = MAX(histogram->greatest, greatest);
}

void histogram_add(struct histogram *histogram, uint64_t value)
{
	widen(histogram, value, value);
	histogram_add_to_bucket(histogram, histogram_bucket(value), 1);
}

void histogram_merge(struct histogram *to, const struct histogram *from)
{
	if (!from->count)
		return;
	widen(to, from->least, from->greatest);
	for (uint32_t i = 0; i < from->length; i++)
		if (from->buckets[i])
			histogram_add_to_bucket(to, from->first + i, from->buckets[i]);
	ARRAY_FOR_EACH(value, from->known)
		ARRAY_ADD(to->known, *value);
}

void histogram_free(struct histogram *histogram)
{
	free(histogram->buckets);
	free(histogram->known.items);
}

// Ranks count from 1.
static uint64_t rank_of(const struct histogram *histogram, unsigned percent)
{
	return MAX(((unsigned __int128)histogram->count * percent + 99) / 100, 1);
}

// Returns the index of the bucket that holds the rank, and makes the rank one within that bucket.
static uint32_t find_rank(const struct histogram *histogram, uint64_t *rank)
{
	uint32_t index = 0;
	while (index + 1 < histogram->length && *rank > histogram->buckets[index])
		*rank -= histogram->buckets[index++];
	return index;
}

uint32_t histogram_percentile_bucket(const struct histogram *histogram, unsigned percent)
{
	return histogram->first + find_rank(histogram, &(uint64_t){ rank_of(histogram, percent) });
}

static uint64_t within_extremes(const struct histogram *histogram, uint64_t value)
{
	return MIN(MAX(value, histogram->least), histogram->greatest);
}

static int ascending(const void *left, const void *right)
{
	return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

// The values of a bucket that are not known exactly are taken to lie in its middle.
static uint64_t value_at(const struct histogram *histogram, uint64_t rank)
{
	uint32_t index = find_rank(histogram, &rank);
	struct bucket_range range = histogram_range(histogram->first + index);
	uint64_t value = within_extremes(histogram, range.from + (range.to - range.from) / 2);
	ARRAY_OF(uint64_t) known = { 0 };
	ARRAY_FOR_EACH(candidate, histogram->known)
		if (*candidate >= range.from && *candidate <= range.to)
			ARRAY_ADD(known, *candidate);
	ARRAY_SORT(known, ascending);
	uint64_t above = histogram->buckets[index] - rank;
	if (rank - 1 < known.count)
		value = MIN(value, known.items[rank - 1]);
	if (above < known.count)
		value = MAX(value, known.items[known.count - 1 - above]);
	free(known.items);
	return value;
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
	uint64_t rank = rank_of(histogram, percent);
	if (rank == 1)
		return histogram->least;
	if (rank >= histogram->count)
		return histogram->greatest;
	uint64_t value = value_at(histogram, rank);
	uint64_t unit = 1ul << MAX(64 - __builtin_clzll(value | 1) - REPORTED_BITS, 0);
	return within_extremes(histogram, value - value % unit + unit / 2);
}
