// A first-level cache, made for translated code to test.
//
// It is a direct-mapped table, much larger than the cache, of the lines that are resident, each
// with the time of its last use. A hit is one comparison and one store. Only a miss looks at the
// set, to evict the line with the oldest time.
#pragma once

#include "probes/simulation/cache_shape.h"
#include "runtime/memory.h"

#define MOST_TABLE_ENTRIES MOST_FIRST_LEVEL_LINES

struct first_level_shape {
	struct cache_shape cache;
	uint32_t table_mask;
};

struct resident {
	uint64_t start, time; // The first is the line's address, or 0.
};

struct first_level {
	struct resident nothing; // What an empty way refers to.
	// For each way: its line, if a later one needed the same entry of the table.
	struct resident displaced[MOST_FIRST_LEVEL_LINES];
	// The offsets of their residents in this struct.
	_Alignas(64) uint32_t ways[MOST_FIRST_LEVEL_LINES];
	uint32_t displaced_count[MOST_FIRST_LEVEL_LINES]; // For each set.
	_Alignas(PAGE_SIZE) struct resident
		table[MOST_TABLE_ENTRIES]; // A smaller one ends there too.
};

struct first_level_shape first_level_shape_of(const struct cache_geometry *geometry);

void first_level_copy(struct first_level *empty, const struct first_level *from,
		      const struct first_level_shape *shape);
void first_level_clear(struct first_level *cache, const struct first_level_shape *shape);

// The line is not in its entry, which it now takes. Returns whether it missed.
bool first_level_bring_slowly(struct first_level *cache, unsigned ways, uint32_t set,
			      struct resident *entry, struct resident line);

static inline size_t first_level_entry(const struct first_level_shape *shape, uint64_t address)
{
	return MOST_TABLE_ENTRIES - 1 - shape->table_mask +
	       (address >> shape->cache.line_shift & shape->table_mask);
}

static inline struct resident *first_level_resident(const struct first_level *cache,
						    uint32_t offset)
{
	return (struct resident *)((char *)cache + offset);
}

// No branch could predict the answer.
static inline uint64_t earlier_of(uint64_t a, uint64_t b)
{
	__asm__("cmp %0, %1; cmovb %1, %0" : "+r"(a) : "r"(b) : "cc");
	return a;
}

static inline unsigned oldest_of_eight(const struct first_level *cache, const uint32_t ways[8])
{
#define RANK(way) (first_level_resident(cache, ways[way])->time * 8 + (way))
	return earlier_of(earlier_of(earlier_of(RANK(0), RANK(1)), earlier_of(RANK(2), RANK(3))),
			  earlier_of(earlier_of(RANK(4), RANK(5)), earlier_of(RANK(6), RANK(7)))) %
	       8;
#undef RANK
}

static inline unsigned first_level_oldest(const struct first_level *cache, const uint32_t *ways,
					  unsigned count)
{
	if (count == 8)
		return oldest_of_eight(cache, ways);
	uint64_t earliest = UINT64_MAX;
	unsigned oldest = 0;
	for (unsigned way = 0; way < count; way++) {
		uint64_t time = first_level_resident(cache, ways[way])->time;
		oldest = time < earliest ? way : oldest;
		earliest = earlier_of(earliest, time);
	}
	return oldest;
}

// Whether the line is sure to miss, and has its entry to itself.
static inline bool first_level_has_room(const struct first_level *cache,
					const struct first_level_shape *shape, uint64_t address)
{
	return !(cache->table[first_level_entry(shape, address)].start |
		 cache->displaced_count[cache_set_of(&shape->cache, address)]);
}

static inline __attribute__((always_inline)) void
first_level_bring(struct first_level *cache, const struct first_level_shape *shape,
		  uint64_t address, uint64_t time)
{
	struct resident *entry = &cache->table[first_level_entry(shape, address)];
	*entry = (struct resident){ cache_line_start(&shape->cache, address), time };
	uint32_t *ways = cache->ways + cache_set_of(&shape->cache, address) * shape->cache.ways;
	uint32_t *way = ways + first_level_oldest(cache, ways, shape->cache.ways);
	first_level_resident(cache, *way)->start = 0;
	*way = (char *)entry - (char *)cache;
}

// Returns whether the line missed.
static inline __attribute__((always_inline)) bool
first_level_touch(struct first_level *cache, const struct first_level_shape *shape,
		  uint64_t address, uint64_t time)
{
	struct resident *entry = &cache->table[first_level_entry(shape, address)];
	struct resident line = { cache_line_start(&shape->cache, address), time };
	if (entry->start == line.start) {
		entry->time = time;
		return false;
	}
	if (!first_level_has_room(cache, shape, address))
		return first_level_bring_slowly(cache, shape->cache.ways,
						cache_set_of(&shape->cache, address), entry, line);
	first_level_bring(cache, shape, address, time);
	return true;
}

// Returns whether any line of the access missed. The clock ends later than any time so far.
static inline __attribute__((always_inline)) bool
first_level_access(struct first_level *cache, const struct first_level_shape *shape,
		   uint64_t address, unsigned size, uint64_t *clock)
{
	bool misses = false;
	uint64_t time = *clock + 1;
	for (uint64_t at = address; at - address < size; at = cache_next_line(&shape->cache, at))
		misses |= first_level_touch(cache, shape, at, time++);
	*clock = time;
	return misses;
}
