#include "timeline/durations.h"

#include <string.h>

#define OCTAVE (1u << DURATION_PRECISION)

struct window duration_range(uint32_t bucket)
{
	uint32_t shift = MAX(bucket >> DURATION_PRECISION, 1) - 1;
	uint64_t least = (uint64_t)(bucket - shift * OCTAVE) << shift;
	return (struct window){ least, least + ((1ul << shift) - 1) };
}

void durations_free(struct durations *durations)
{
	free(durations->buckets);
}

uint32_t durations_percentile(const struct durations *durations, unsigned percent)
{
	uint64_t rank = MAX(((unsigned __int128)durations->count * percent + 99) / 100, 1),
		 seen = 0;
	uint32_t index = 0;
	while (index + 1 < durations->length && (seen += durations->buckets[index]) < rank)
		index++;
	return durations->first + index;
}

// Returns the index of the bucket.
static uint32_t make_room(struct durations *durations, uint32_t bucket)
{
	if (bucket - durations->first < durations->length)
		return bucket - durations->first;
	uint32_t first = bucket - bucket % OCTAVE, end = first + OCTAVE;
	if (durations->length) {
		first = MIN(first, durations->first);
		end = MAX(end, durations->first + durations->length);
	}
	uint64_t *buckets = allocate(end - first, sizeof(*buckets));
	if (durations->length)
		memcpy(buckets + (durations->first - first), durations->buckets,
		       durations->length * sizeof(*buckets));
	free(durations->buckets);
	durations->buckets = buckets;
	durations->first = first;
	durations->length = end - first;
	return bucket - first;
}

static void rank_call(struct durations *durations, struct timed_call call)
{
	if (call.duration < durations->bar)
		return;
	durations->greatest = MAX(durations->greatest, call.duration);
	durations->slowest_count = MIN(durations->slowest_count + 1, SLOWEST_KEPT);
	uint32_t place = durations->slowest_count - 1;
	for (; place > 0 && durations->slowest[place - 1].duration < call.duration; place--)
		durations->slowest[place] = durations->slowest[place - 1];
	durations->slowest[place] = call;
	if (durations->slowest_count == SLOWEST_KEPT)
		durations->bar = durations->slowest[SLOWEST_KEPT - 1].duration + 1;
}

static void note_least(struct durations *durations, uint64_t duration)
{
	durations->least = durations->count ? MIN(durations->least, duration) : duration;
}

void durations_add(struct durations *durations, struct timed_call call)
{
	uint32_t index = make_room(durations, duration_bucket(call.duration));
	durations->buckets[index]++;
	note_least(durations, call.duration);
	durations->count++;
	durations->unwound += !!(call.flags & CALL_UNWOUND);
	durations->unfinished += !!(call.flags & CALL_UNFINISHED);
	rank_call(durations, call);
}

void durations_encode(const struct durations *durations, struct bytes *out)
{
	BYTES_ADD_NUMBERS(out, durations->least, durations->unwound, durations->unfinished);
	for (uint32_t i = 0, previous = 0; i < durations->length; i++) {
		if (!durations->buckets[i])
			continue;
		BYTES_ADD_NUMBERS(out, durations->buckets[i], durations->first + i - previous);
		previous = durations->first + i;
	}
	BYTES_ADD_NUMBERS(out, 0, durations->slowest_count);
	for (uint32_t i = 0; i < durations->slowest_count; i++) {
		const struct timed_call *call = &durations->slowest[i];
		BYTES_ADD_NUMBERS(out, call->start, call->duration,
				  call->end - call->start - call->duration, call->depth,
				  call->flags);
	}
}

void durations_decode(struct byte_reader *reader, struct timed_call like, struct durations *sum)
{
	uint64_t least = read_number(reader), count;
	sum->unwound += read_number(reader);
	sum->unfinished += read_number(reader);
	for (uint32_t bucket = 0; (count = read_below(reader, UINT64_MAX - sum->count));) {
		bucket += read_below(reader, DURATION_BUCKETS - bucket);
		uint32_t index = make_room(sum, bucket);
		sum->buckets[index] += count;
		note_least(sum, least);
		sum->count += count;
	}
	for (count = read_below(reader, SLOWEST_KEPT + 1); count > 0; count--) {
		like.start = read_below(reader, TIME_LIMIT);
		like.duration = read_below(reader, TIME_LIMIT);
		like.end = like.start + like.duration + read_below(reader, TIME_LIMIT);
		like.depth = read_number(reader);
		like.flags = read_number(reader);
		rank_call(sum, like);
	}
}
