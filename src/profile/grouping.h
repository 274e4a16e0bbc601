// Finds, or makes, the graph's row for a place in its profile.
#pragma once

#include "profile/graph.h"

struct grouper {
	struct graph *graph;
	struct names row_numbers;
	uint32_t *row_of_part;
	ARRAY_OF(uint32_t)
	named_by; // For each process's row: the number of the part that names it.
};

struct grouper grouper_new(struct graph *graph);
void grouper_free(struct grouper *grouper); // For CLEANUP.

uint32_t grouper_row(struct grouper *grouper, const struct place *place);
