// The few lines that end a run: its total and its costliest functions.
#pragma once

#include "profile/profile.h"

#include <stdio.h>

struct cost_row {
	uint32_t object, name; // Numbers in the summary's names.
	uint64_t cost;
};

// The cost of each function in one event, over any number of profiles that have the same events.
struct cost_summary {
	size_t event;
	const char *total_label;

	// These start out zeroed.
	struct names names, row_numbers;
	ARRAY_OF(struct cost_row) rows;
	uint64_t total;
};

// The profile is normalized. A sign of -1 takes back what 1 has added.
void cost_summary_add(struct cost_summary *summary, const struct profile *profile, int sign);

void cost_summary_write(FILE *out, const struct cost_summary *summary, size_t width);

// One line in the same columns, for any share of the total.
void cost_summary_write_share(FILE *out, const struct cost_summary *summary, uint64_t cost,
			      const char *label);
