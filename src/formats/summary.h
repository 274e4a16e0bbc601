// The few lines that end a run: its total and its costliest functions.
#pragma once

#include "profile/profile.h"

#include <stdio.h>

struct ranked_function {
	uint32_t object, name; // Numbers in the ranking's names.
	uint64_t cost;
};

// The cost of each function in one event, over any number of profiles that have the same events.
struct ranking {
	size_t event;
	const char *total_label;

	// These start out zeroed.
	struct names names, row_numbers;
	ARRAY_OF(struct ranked_function) rows;
	uint64_t total;
};

// The profile is normalized. A sign of -1 takes back what 1 has added.
void ranking_add(struct ranking *ranking, const struct profile *profile, int sign);

void ranking_write(FILE *out, const struct ranking *ranking, size_t width);

// One line in the same columns, for any share of the total.
void ranking_write_share(FILE *out, const struct ranking *ranking, uint64_t cost,
			 const char *label);
