#include "timeline/durations.h"

void durations_free(struct durations *durations)
{
	histogram_free(&durations->histogram);
}

static void rank_call(struct durations *durations, struct timed_call call)
{
	if (call.duration < durations->bar)
		return;
	durations->histogram.greatest = MAX(durations->histogram.greatest, call.duration);
	durations->slowest_count = MIN(durations->slowest_count + 1, SLOWEST_KEPT);
	uint32_t place = durations->slowest_count - 1;
	for (; place > 0 && durations->slowest[place - 1].duration < call.duration; place--)
		durations->slowest[place] = durations->slowest[place - 1];
	durations->slowest[place] = call;
	if (durations->slowest_count == SLOWEST_KEPT)
		durations->bar = durations->slowest[SLOWEST_KEPT - 1].duration + 1;
}

void durations_add(struct durations *durations, struct timed_call call)
{
	histogram_add(&durations->histogram, call.duration);
	durations->unwound += !!(call.flags & CALL_UNWOUND);
	durations->unfinished += !!(call.flags & CALL_UNFINISHED);
	rank_call(durations, call);
}

struct histogram durations_copy_histogram(const struct durations *durations)
{
	struct histogram copy = { 0 };
	histogram_merge(&copy, &durations->histogram);
	for (uint32_t i = 0; i < durations->slowest_count; i++)
		ARRAY_ADD(copy.known, durations->slowest[i].duration);
	if (copy.count > durations->slowest_count)
		ARRAY_ADD(copy.known, copy.least);
	return copy;
}

void durations_encode(const struct durations *durations, struct bytes *out)
{
	const struct histogram *histogram = &durations->histogram;
	BYTES_ADD_NUMBERS(out, histogram->least, durations->unwound, durations->unfinished);
	for (uint32_t i = 0, previous = 0; i < histogram->length; i++) {
		if (!histogram->buckets[i])
			continue;
		BYTES_ADD_NUMBERS(out, histogram->buckets[i], histogram->first + i - previous);
		previous = histogram->first + i;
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
	struct histogram *histogram = &sum->histogram;
	uint64_t least = read_number(reader), count;
	sum->unwound += read_number(reader);
	sum->unfinished += read_number(reader);
	for (uint32_t bucket = 0; (count = read_below(reader, UINT64_MAX - histogram->count));) {
		bucket += read_below(reader, HISTOGRAM_BUCKETS - bucket);
		histogram->least = histogram->count ? MIN(histogram->least, least) : least;
		histogram_add_to_bucket(histogram, bucket, count);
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
