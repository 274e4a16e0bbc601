// The last-level cache, which threads share. Each set keeps its lines in the order of their use.
//
// An access mostly waits for the host's memory, so a set is as small as it can be: 16 ways of
// 32-bit tags fill one of the host's lines, and are compared and moved four at a time.
#pragma once

#include "probes/simulation/cache_shape.h"

// How far an access has to go.
enum reach {
	REACHES_FIRST_LEVEL,
	REACHES_LAST_LEVEL,
	REACHES_MEMORY,
	REACHES_MEMORY_TWICE, // The line that it evicts has to be written back.
};

struct last_level_shape {
	struct cache_shape cache;
	uint32_t tag_shift; // Of an address; 0 unless the sets are packed.
	uint32_t set_size;
};

struct last_level {
	struct last_level_shape shape;
	char *sets;
	_Atomic bool *locks; // One for each set.
};

// Makes the cache, or empties it if it has been made.
void last_level_start(struct last_level *cache, const struct cache_geometry *geometry,
		      bool has_dirty_lines);

// As last_level_access(), for any geometry and any number of threads. Only a cache that has dirty
// lines may be told that the access writes.
enum reach last_level_access_slowly(const struct last_level *cache, uint64_t address, unsigned size,
				    bool is_shared, bool writes);

// The shape is the cache's own, or a constant that equals it.
static inline void *last_level_set(const struct last_level *cache,
				   const struct last_level_shape *shape, uint64_t address)
{
	return cache->sets + cache_set_of(&shape->cache, address) * shape->set_size;
}

// In the engine, xmm14 is the one vector register that is free.
#ifdef __SSE__
#define CLOBBERS_XMM14 "xmm14", "memory"
#else
#define CLOBBERS_XMM14 "memory"
#endif

// A nibble for each of the four tags from `first` that is equal to the one in `wanted`.
static inline uint64_t matching_tags(const uint32_t *first, const uint32_t *wanted)
{
	uint64_t mask;
	__asm__("vbroadcastss (%2), %%xmm14; vpcmpeqd (%1), %%xmm14, %%xmm14; vpmovmskb %%xmm14, "
		"%k0"
		: "=r"(mask)
		: "r"(first), "r"(wanted)
		: CLOBBERS_XMM14);
	return mask;
}

// The first `count` of the four tags move up by one place, and `before` comes first.
static inline void shift_tags(uint32_t *first, int count, uint32_t before)
{
	static _Alignas(32) const int32_t chosen[8] = { -1, -1, -1, -1 };
	__asm__ volatile("vpshufd $0x90, (%0), %%xmm14; vpinsrd $0, %1, %%xmm14, %%xmm14;"
			 "vpxor (%0), %%xmm14, %%xmm14; vpand (%2), %%xmm14, %%xmm14;"
			 "vpxor (%0), %%xmm14, %%xmm14; vmovdqa %%xmm14, (%0)"
			 :
			 : "r"(first), "r"(before), "r"(chosen + 4 - count)
			 : CLOBBERS_XMM14);
}

// Of a packed set; 0 is for an empty way.
static inline uint32_t last_level_tag(const struct last_level_shape *shape, uint64_t address)
{
	return (address >> shape->tag_shift) + 1;
}

// Returns whether the line missed.
static inline __attribute__((always_inline)) bool
last_level_touch_packed(const struct last_level *cache, const struct last_level_shape *shape,
			uint64_t address)
{
	uint32_t *tags = last_level_set(cache, shape, address);
	uint32_t tag = last_level_tag(shape, address), moving = tag;
	for (uint32_t *four = tags; four < tags + shape->cache.ways; four += 4) {
		uint64_t found = matching_tags(four, &tag);
		uint32_t last = four[3];
		shift_tags(four, __builtin_ctzl(found | 1 << 15) / 4 + 1, moving);
		if (found)
			return false;
		moving = last;
	}
	return true;
}

static inline __attribute__((always_inline)) enum reach
last_level_access(const struct last_level *cache, const struct last_level_shape *shape,
		  uint64_t address, unsigned size, bool is_shared)
{
	if (is_shared || !shape->tag_shift)
		return last_level_access_slowly(cache, address, size, is_shared, false);
	bool misses = false;
	for (uint64_t at = address; at - address < size; at = cache_next_line(&shape->cache, at))
		misses |= last_level_touch_packed(cache, shape, at);
	return misses ? REACHES_MEMORY : REACHES_LAST_LEVEL;
}
