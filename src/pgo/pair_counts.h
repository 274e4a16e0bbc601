// Counts pairs of addresses. A zeroed table is empty.
#pragma once

#include "base/array.h"

struct pair {
	uint64_t from, to; // `from` is never 0.
	uint64_t count;
};

struct pair_counts {
	struct pair *slots;
	size_t slot_count, used;
};

typedef ARRAY_OF(struct pair) pair_list;

// Sums wrap, so adding a negated count takes it back.
void pair_counts_add(struct pair_counts *counts, uint64_t from, uint64_t to, uint64_t count);
uint64_t pair_counts_get(const struct pair_counts *counts, uint64_t from, uint64_t to);
void pair_counts_free(struct pair_counts *counts);

// The pairs whose sums are above zero, in order.
pair_list pair_counts_list(const struct pair_counts *counts);
