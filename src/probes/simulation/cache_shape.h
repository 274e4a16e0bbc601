// A simulated cache's geometry, as the models use it.
//
// Both models are set-associative with true LRU, and zeroed memory is an empty cache. No access is
// to the line at address 0.
#pragma once

#include "channel/simulation.h"

struct cache_shape {
	uint32_t line_shift, set_mask, ways;
};

static inline struct cache_shape cache_shape_of(const struct cache_geometry *geometry)
{
	return (struct cache_shape){
		.line_shift = __builtin_ctz(geometry->line_size),
		.set_mask = geometry->size / geometry->line_size / geometry->ways - 1,
		.ways = geometry->ways,
	};
}

// How many lines the bytes touch after their first.
static inline unsigned cache_further_lines(const struct cache_shape *shape, uint64_t address,
					   unsigned size)
{
	return ((address & ((1u << shape->line_shift) - 1)) + size - 1) >> shape->line_shift;
}

static inline uint64_t cache_line_start(const struct cache_shape *shape, uint64_t address)
{
	return address >> shape->line_shift << shape->line_shift;
}

static inline uint64_t cache_next_line(const struct cache_shape *shape, uint64_t address)
{
	return (address | ((1u << shape->line_shift) - 1)) + 1;
}

static inline size_t cache_set_of(const struct cache_shape *shape, uint64_t address)
{
	return address >> shape->line_shift & shape->set_mask;
}
