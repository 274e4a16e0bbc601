// Set-associative caches with true LRU. Zeroed memory is an empty cache. Lines are numbered by
// their address, and no access is to the first.
//
// A first level is made for translated code to test. It is a direct-mapped table, much larger than
// the cache, of the lines that are resident, each with the time of its last use. A hit is one
// comparison and one store. Only a miss looks at the set, to evict the line with the oldest time.
#pragma once

#include "channel/simulation.h"

struct cache_shape {
	uint32_t line_shift, set_mask, ways;
	uint32_t table_mask;
	// A table's key is the line's address rotated right by this.
	uint32_t key_rotation;
};

struct cache_shape cache_shape_of(const struct cache_geometry *geometry, unsigned key_rotation);

struct resident {
	uint64_t key, time;
};

#define MOST_TABLE_ENTRIES MOST_FIRST_LEVEL_LINES

struct first_level {
	struct resident nothing; // What an empty way refers to.
	struct resident table[MOST_TABLE_ENTRIES];
	// For each way: its line, if a later one needed the same entry of the table.
	struct resident displaced[MOST_FIRST_LEVEL_LINES];
	uint32_t ways[MOST_FIRST_LEVEL_LINES]; // The offsets of their residents in this struct.
	uint32_t displaced_count[MOST_FIRST_LEVEL_LINES]; // For each set.
};

static inline uint32_t first_level_entry(const struct cache_shape *shape, uint64_t address)
{
	return address >> shape->line_shift & shape->table_mask;
}

static inline uint64_t first_level_key(const struct cache_shape *shape, uint64_t address)
{
	uint64_t start = address >> shape->line_shift << shape->line_shift;
	return start >> shape->key_rotation | start << (-shape->key_rotation & 63);
}

// Both return whether any line of the access missed. The clock ends later than any time so far.
bool first_level_access(struct first_level *cache, const struct cache_shape *shape,
			uint64_t address, unsigned size, uint64_t *clock);
bool last_level_access(void *cache, const struct cache_shape *shape, uint64_t address,
		       unsigned size, bool is_shared);

void first_level_copy(struct first_level *empty, const struct first_level *from,
		      const struct cache_shape *shape);
void first_level_clear(struct first_level *cache, const struct cache_shape *shape);

// In bytes. The memory is aligned to a page.
size_t last_level_size(const struct cache_shape *shape);
