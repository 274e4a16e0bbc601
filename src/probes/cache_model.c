#include "probes/cache_model.h"

#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <string.h>

// Two resident lines should rarely need one entry, and the table should stay in the host's cache.
#define ENTRIES_PER_LINE 32
#define LEAST_TABLE_ENTRIES 4096

#define ALWAYS_INLINE static inline __attribute__((always_inline))

struct cache_shape cache_shape_of(const struct cache_geometry *geometry, unsigned key_rotation)
{
	uint32_t lines = geometry->size / geometry->line_size, entries = LEAST_TABLE_ENTRIES;
	while (entries < MOST_TABLE_ENTRIES && entries / ENTRIES_PER_LINE < lines)
		entries *= 2;
	return (struct cache_shape){
		.line_shift = __builtin_ctz(geometry->line_size),
		.set_mask = lines / geometry->ways - 1,
		.ways = geometry->ways,
		.table_mask = entries - 1,
		.key_rotation = key_rotation,
	};
}

// ---- The first level

static struct resident *resident_at(const struct first_level *cache, uint32_t offset)
{
	return (struct resident *)((char *)cache + offset);
}

static uint32_t offset_of(const struct first_level *cache, const struct resident *resident)
{
	return (const char *)resident - (const char *)cache;
}

ALWAYS_INLINE unsigned oldest_of(const struct first_level *cache, const uint32_t *ways,
				 unsigned count)
{
	unsigned oldest = 0;
	uint64_t earliest = resident_at(cache, ways[0])->time;
#pragma GCC unroll 8
	for (unsigned way = 1; way < count; way++) {
		uint64_t time = resident_at(cache, ways[way])->time;
		// No branch here could be predicted.
		__asm__("cmp %0, %2; cmovb %2, %0; cmovb %3, %1"
			: "+r"(earliest), "+r"(oldest)
			: "r"(time), "r"(way)
			: "cc");
	}
	return oldest;
}

static unsigned oldest_way(const struct first_level *cache, const uint32_t *ways, unsigned count)
{
	return count == 8 ? oldest_of(cache, ways, 8) : oldest_of(cache, ways, count);
}

// Returns the number of ways if the line is not displaced.
static unsigned find_displaced(const struct resident *displaced, unsigned ways, uint64_t key)
{
	unsigned way = 0;
	while (way < ways && displaced[way].key != key)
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

ALWAYS_INLINE bool first_level_touch(struct first_level *cache, const struct cache_shape *shape,
				     uint64_t address, uint64_t time)
{
	struct resident *entry = &cache->table[first_level_entry(shape, address)];
	uint64_t key = first_level_key(shape, address);
	if (entry->key == key) {
		entry->time = time;
		return false;
	}

	uint32_t set = address >> shape->line_shift & shape->set_mask, first = set * shape->ways;
	unsigned way = shape->ways;
	if (cache->displaced_count[set])
		way = find_displaced(cache->displaced + first, shape->ways, key);
	bool misses = way == shape->ways;
	if (misses)
		way = oldest_way(cache, cache->ways + first, shape->ways);
	struct resident *leaving = resident_at(cache, cache->ways[first + way]);
	leaving->key = 0;
	if (leaving >= cache->displaced)
		cache->displaced_count[set]--;
	if (entry->key) {
		displace(cache, first, entry);
		cache->displaced_count[set]++;
	}
	*entry = (struct resident){ key, time };
	cache->ways[first + way] = offset_of(cache, entry);
	return misses;
}

bool first_level_access(struct first_level *cache, const struct cache_shape *shape,
			uint64_t address, unsigned size, uint64_t *clock)
{
	uint64_t line_size = 1ul << shape->line_shift, time = *clock + 1;
	bool misses = false;
	for (int64_t left = (int64_t)(address % line_size + size); left > 0;
	     left -= (int64_t)line_size, address += line_size)
		misses |= first_level_touch(cache, shape, address, time++);
	*clock = time;
	return misses;
}

void first_level_copy(struct first_level *empty, const struct first_level *from,
		      const struct cache_shape *shape)
{
	for (uint32_t way = 0; way < (shape->set_mask + 1) * shape->ways; way++) {
		empty->ways[way] = from->ways[way];
		*resident_at(empty, from->ways[way]) = *resident_at(from, from->ways[way]);
	}
	memcpy(empty->displaced_count, from->displaced_count,
	       (shape->set_mask + 1) * sizeof(*from->displaced_count));
}

void first_level_clear(struct first_level *cache, const struct cache_shape *shape)
{
	for (uint32_t way = 0; way < (shape->set_mask + 1) * shape->ways; way++) {
		resident_at(cache, cache->ways[way])->key = 0;
		cache->ways[way] = 0;
	}
	memset(cache->displaced_count, 0, (shape->set_mask + 1) * sizeof(*cache->displaced_count));
}

// ---- The last level: a head for each set, and then the lines of each set.

// Up to this many ways, lines stay in place and the head says which is where. A wider set keeps
// its lines in the order of their use.
#define MOST_HINTED_WAYS 16
#define EACH_NIBBLE 0x1111111111111111ul
#define WAYS_IN_ORDER 0xfedcba9876543210ul
#define SPINS_BEFORE_YIELD 1000

struct set_head {
	_Alignas(32) uint8_t hints[MOST_HINTED_WAYS]; // A hash of each way's line.
	uint64_t order; // A nibble for each way, most recent first; exclusive or WAYS_IN_ORDER.
	_Atomic bool is_locked;
};

size_t last_level_size(const struct cache_shape *shape)
{
	return (shape->set_mask + 1ul) * (sizeof(struct set_head) + shape->ways * sizeof(uint64_t));
}

// A mask of the ways with the hint. In the engine, xmm14 is the one register that is free.
static unsigned matching_ways(const struct set_head *head, uint8_t hint)
{
	unsigned mask;
	__asm__("vmovd %1, %%xmm14; vpshufd $0, %%xmm14, %%xmm14;"
		"vpcmpeqb %2, %%xmm14, %%xmm14; vpmovmskb %%xmm14, %0"
		: "=r"(mask)
		: "r"(hint * 0x01010101u), "m"(head->hints)
#ifdef __SSE__
		: "xmm14"
#endif
	);
	return mask;
}

static uint64_t move_to_front(uint64_t order, unsigned way)
{
	uint64_t others = order ^ way * EACH_NIBBLE;
	uint64_t zero_nibbles = (others - EACH_NIBBLE) & ~others & 8 * EACH_NIBBLE;
	uint64_t up_to_way = zero_nibbles ^ (zero_nibbles - 1);
	return (order & ~up_to_way) | (order << 4 & up_to_way) | way;
}

static bool touch_hinted(struct set_head *head, uint64_t *lines, unsigned ways, uint64_t line)
{
	uint8_t hint = line * 0x9e3779b97f4a7c15ul >> 56;
	unsigned candidates = matching_ways(head, hint) & ((1u << ways) - 1);
	while (candidates && lines[__builtin_ctz(candidates)] != line)
		candidates &= candidates - 1;
	uint64_t order = head->order ^ WAYS_IN_ORDER;
	unsigned way =
		candidates ? (unsigned)__builtin_ctz(candidates) : order >> 4 * (ways - 1) & 15;
	head->order = move_to_front(order, way) ^ WAYS_IN_ORDER;
	if (candidates)
		return false;
	head->hints[way] = hint;
	lines[way] = line;
	return true;
}

static bool touch_ordered(uint64_t *lines, unsigned ways, uint64_t line)
{
	uint64_t moving = line;
	for (unsigned way = 0; way < ways; way++) {
		uint64_t found = lines[way];
		lines[way] = moving;
		if (found == line)
			return false;
		moving = found;
	}
	return true;
}

static void lock_set(struct set_head *head)
{
	for (unsigned spins = 1;
	     atomic_exchange_explicit(&head->is_locked, true, memory_order_acquire); spins++) {
		if (spins % SPINS_BEFORE_YIELD)
			__builtin_ia32_pause();
		else
			SYSCALL(sched_yield);
	}
}

bool last_level_access(void *cache, const struct cache_shape *shape, uint64_t address,
		       unsigned size, bool is_shared)
{
	struct set_head *heads = cache;
	uint64_t *all_lines = (uint64_t *)(heads + shape->set_mask + 1);
	uint64_t line = address >> shape->line_shift;
	uint64_t last =
		line + ((address % (1ul << shape->line_shift) + size - 1) >> shape->line_shift);
	bool misses = false;
	for (; line <= last; line++) {
		uint64_t set = line & shape->set_mask, *lines = all_lines + set * shape->ways;
		if (is_shared)
			lock_set(&heads[set]);
		misses |= shape->ways <= MOST_HINTED_WAYS
				  ? touch_hinted(&heads[set], lines, shape->ways, line)
				  : touch_ordered(lines, shape->ways, line);
		atomic_store_explicit(&heads[set].is_locked, false, memory_order_release);
	}
	return misses;
}
