#include "probes/simulation/last_level.h"

#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <sys/mman.h>

#define ADDRESS_BITS 47
#define DIRTY (1ul << 63) // Of a line that is not packed.
#define SPINS_BEFORE_YIELD 1000

static struct last_level_shape shape_of(const struct cache_geometry *geometry, bool has_dirty_lines)
{
	struct cache_shape shape = cache_shape_of(geometry);
	unsigned tag_shift = shape.line_shift + __builtin_ctz(shape.set_mask + 1);
	bool is_packed = !has_dirty_lines && shape.ways % 4 == 0 && ADDRESS_BITS - tag_shift < 32;
	return (struct last_level_shape){
		.cache = shape,
		.tag_shift = is_packed ? tag_shift : 0,
		.set_size = shape.ways * (is_packed ? sizeof(uint32_t) : sizeof(uint64_t)),
	};
}

void last_level_start(struct last_level *cache, const struct cache_geometry *geometry,
		      bool has_dirty_lines)
{
	cache->shape = shape_of(geometry, has_dirty_lines);
	size_t sets = cache->shape.cache.set_mask + 1ul;
	size_t size =
		align_up(sets * (cache->shape.set_size + sizeof(*cache->locks)), HUGE_PAGE_SIZE);
	if (cache->sets)
		pages_clear(cache->sets, size);
	else
		cache->sets = (char *)align_up((uint64_t)pages_map(size + HUGE_PAGE_SIZE),
					       HUGE_PAGE_SIZE);
	SYSCALL(madvise, cache->sets, size, MADV_HUGEPAGE);
	cache->locks = (void *)(cache->sets + sets * cache->shape.set_size);
}

static enum reach touch(const struct last_level *cache, uint64_t address, bool writes)
{
	const struct last_level_shape *shape = &cache->shape;
	if (shape->tag_shift)
		return last_level_touch_packed(cache, shape, address) ? REACHES_MEMORY
								      : REACHES_LAST_LEVEL;
	uint64_t *lines = last_level_set(cache, shape, address);
	uint64_t line = address >> shape->cache.line_shift, moving = line | (writes ? DIRTY : 0);
	for (unsigned way = 0; way < shape->cache.ways; way++) {
		uint64_t found = lines[way];
		lines[way] = moving;
		if ((found & ~DIRTY) == line) {
			lines[0] |= found;
			return REACHES_LAST_LEVEL;
		}
		moving = found;
	}
	return moving & DIRTY ? REACHES_MEMORY_TWICE : REACHES_MEMORY;
}

// An access to such a line changes nothing, and so needs no lock.
static bool is_newest(const struct last_level *cache, uint64_t address)
{
	const struct last_level_shape *shape = &cache->shape;
	const _Atomic uint32_t *first = last_level_set(cache, shape, address);
	return shape->tag_shift && *first == last_level_tag(shape, address);
}

static void lock_set(_Atomic bool *lock)
{
	for (unsigned spins = 1; atomic_exchange_explicit(lock, true, memory_order_acquire);
	     spins++) {
		if (spins % SPINS_BEFORE_YIELD)
			__builtin_ia32_pause();
		else
			SYSCALL(sched_yield);
	}
}

enum reach last_level_access_slowly(const struct last_level *cache, uint64_t address, unsigned size,
				    bool is_shared, bool writes)
{
	const struct cache_shape *shape = &cache->shape.cache;
	enum reach furthest = REACHES_LAST_LEVEL;
	for (uint64_t at = address; at - address < size; at = cache_next_line(shape, at)) {
		if (is_newest(cache, at))
			continue;
		_Atomic bool *lock = &cache->locks[cache_set_of(shape, at)];
		if (is_shared)
			lock_set(lock);
		enum reach reach = touch(cache, at, writes);
		furthest = MAX(furthest, reach);
		if (is_shared)
			atomic_store_explicit(lock, false, memory_order_release);
	}
	return furthest;
}
