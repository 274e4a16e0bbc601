#include "probes/simulation/first_level.h"

#include <string.h>

// Two resident lines should rarely need one entry, and the table should stay in the host's cache.
#define ENTRIES_PER_LINE 32
#define LEAST_TABLE_ENTRIES 4096

struct first_level_shape first_level_shape_of(const struct cache_geometry *geometry)
{
	uint32_t lines = geometry->size / geometry->line_size, entries = LEAST_TABLE_ENTRIES;
	while (entries < MOST_TABLE_ENTRIES && entries / ENTRIES_PER_LINE < lines)
		entries *= 2;
	return (struct first_level_shape){ cache_shape_of(geometry), entries - 1 };
}

static uint32_t offset_of(const struct first_level *cache, const struct resident *resident)
{
	return (const char *)resident - (const char *)cache;
}

// Returns the number of ways if the line is not displaced.
static unsigned find_displaced(const struct resident *displaced, unsigned ways, uint64_t start)
{
	unsigned way = 0;
	while (way < ways && displaced[way].start != start)
		way++;
	return way;
}

static void displace(struct first_level *cache, uint32_t first_way, const struct resident *entry)
{
	uint32_t way = first_way;
	while (cache->ways[way] != offset_of(cache, entry))
		way++;
	cache->displaced[way] = *entry;
	cache->ways[way] = offset_of(cache, &cache->displaced[way]);
}

bool first_level_bring_slowly(struct first_level *cache, unsigned ways, uint32_t set,
			      struct resident *entry, struct resident line)
{
	uint32_t first = set * ways;
	unsigned way = ways;
	if (cache->displaced_count[set])
		way = find_displaced(cache->displaced + first, ways, line.start);
	bool misses = way == ways;
	if (misses)
		way = first_level_oldest(cache, cache->ways + first, ways);
	struct resident *leaving = first_level_resident(cache, cache->ways[first + way]);
	leaving->start = 0;
	if (leaving != &cache->nothing && leaving < cache->table)
		cache->displaced_count[set]--;
	if (entry->start) {
		displace(cache, first, entry);
		cache->displaced_count[set]++;
	}
	*entry = line;
	cache->ways[first + way] = offset_of(cache, entry);
	return misses;
}

void first_level_copy(struct first_level *empty, const struct first_level *from,
		      const struct first_level_shape *shape)
{
	size_t sets = shape->cache.set_mask + 1;
	for (size_t way = 0; way < sets * shape->cache.ways; way++) {
		uint32_t offset = empty->ways[way] = from->ways[way];
		*first_level_resident(empty, offset) = *first_level_resident(from, offset);
	}
	memcpy(empty->displaced_count, from->displaced_count, sets * sizeof(uint32_t));
}

void first_level_clear(struct first_level *cache, const struct first_level_shape *shape)
{
	size_t sets = shape->cache.set_mask + 1;
	for (size_t way = 0; way < sets * shape->cache.ways; way++) {
		first_level_resident(cache, cache->ways[way])->start = 0;
		cache->ways[way] = 0;
	}
	memset(cache->displaced_count, 0, sets * sizeof(uint32_t));
}
