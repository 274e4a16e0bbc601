// llvm-profgen's unsymbolized profile: the number of ranges, a line FIRST-LAST:COUNT for each, the
// number of branches, and a line FROM->TO:COUNT for each.
#include "pgo/writers.h"

#include <inttypes.h>

// llvm-profgen goes on to multiply the counts of unrolled loops, and to add up a probe's copies.
#define LARGEST_COUNT (1ul << 26)

static uint64_t largest_count(const struct traffic *traffic)
{
	stretch_list stretches = stretches_of(&traffic->ranges);
	uint64_t largest = 0;
	ARRAY_FOR_EACH(stretch, stretches)
		largest = MAX(largest, stretch->count);
	free(stretches.items);
	return largest;
}

static void write_pairs(FILE *out, const pair_list *pairs, const char *separator, uint64_t base,
			uint64_t divisor)
{
	fprintf(out, "%zu\n", pairs->count);
	ARRAY_FOR_EACH(pair, *pairs)
		fprintf(out, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n", pair->from - base, separator,
			pair->to - base, scaled(pair->count, divisor));
}

uint64_t unsymbolized_write(FILE *out, const struct traffic *traffic, uint64_t base)
{
	uint64_t divisor = scale_divisor(largest_count(traffic), LARGEST_COUNT);
	write_pairs(out, &traffic->ranges, "-", base, divisor);
	write_pairs(out, &traffic->branches, "->", base, divisor);
	return divisor;
}
