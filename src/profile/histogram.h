// The distribution of many values, in little memory. Histograms add up without further loss.
//
// The least and the greatest value are exact, and so are quantiles below 512. Others are within
// 0.2%. A zeroed histogram is empty; free(histogram.counts) releases it.
#pragma once

#include <stdint.h>

struct histogram {
	uint64_t count, least, greatest;
	uint64_t *counts; // Of the buckets from `first` on.
	uint32_t first, length;
};

void histogram_add(struct histogram *histogram, uint64_t value, uint64_t times);
void histogram_merge(struct histogram *to, const struct histogram *from);

// The least value that `percent` of all do not exceed; 0 if there are none.
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);
