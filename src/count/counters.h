// Adds up the counters of several slots.
#pragma once

#include "count/tally.h"

// The counters start at this offset in each slot, on a page's boundary. The caller frees the sums.
struct counter *counters_sum(const struct slot_set *set, int64_t offset, size_t count);
