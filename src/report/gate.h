// The gate of `everycall diff`: decides whether the new side of a comparison may pass.
#pragma once

#include "base/error.h"
#include "profile/comparison.h"

// A limit is in millionths of a percent, so that growth by just that much passes exactly.
#define PERCENT 1000000
#define NO_LIMIT UINT64_MAX

// For the benchmarks and named parts that match the pattern.
struct limit {
	char *pattern, *event;
	uint64_t growth;
};

struct gate {
	uint64_t usual_limit; // In the compared event; or NO_LIMIT.
	ARRAY_OF(struct limit) limits;
	uint64_t floor; // A smaller change never fails.
	bool fails_on_missing;
	bool is_filtered; // Then a benchmark may have no cost on either side.
};

static inline bool gate_is_set(const struct gate *gate)
{
	return gate->usual_limit != NO_LIMIT || gate->limits.count || gate->fails_on_missing;
}

void gate_free(struct gate *gate);

enum failure_cause {
	FAILED_KILLED,
	FAILED_EMPTY,
	FAILED_MISSING,
	FAILED_GROWTH,
};

struct failure {
	const struct change_set *set;
	enum failure_cause cause;
	char *reason; // A clause with its subject: "the total grew (+3.10%) by more than ...".
};

// It borrows from the comparison.
struct verdict {
	ARRAY_OF(struct failure) failures; // In the order of their causes.
	uint8_t *causes; // For the whole and then each part: a bit for each cause.
};

// It is an error if a limit cannot apply. Warns of a pattern that matches nothing.
struct error *gate_judge(const struct gate *gate, const struct comparison *comparison,
			 struct verdict *out);
void verdict_free(struct verdict *verdict); // For CLEANUP too.

// A bit for each cause of which the set fails; 0 if it passes.
unsigned verdict_causes(const struct verdict *verdict, const struct comparison *comparison,
			const struct change_set *set);

// "+3.10%", "0%" or "from 0".
#define GROWTH_SIZE 32
const char *growth_format(const uint64_t values[SIDES], char buffer[GROWTH_SIZE]);
