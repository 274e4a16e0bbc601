// The lines that end a run with --heap: the five totals, and the functions that own most of them.
#pragma once

#include "profile/profile.h"

#include <stdio.h>

#define HEAP_SUMMARY_COLUMNS 5

struct heap_row {
	uint64_t amounts[HEAP_SUMMARY_COLUMNS];
	uint32_t object, name; // Numbers in the summary's names.
};

// Adds up any number of profiles. A zeroed one is empty.
struct heap_summary {
	struct names names, row_numbers;
	ARRAY_OF(struct heap_row) rows;
	struct heap_row totals;
	int peak_count;
};

// The profile has the heap's events, and stacks. A sign of -1 takes back what 1 has added.
void heap_summary_add(struct heap_summary *summary, const struct profile *profile, int sign);

void heap_summary_write(FILE *out, const struct heap_summary *summary, size_t width);
