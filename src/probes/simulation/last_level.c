#include "probes/simulation/last_level.h"

#include "runtime/syscall.h"

#define ADDRESS_BITS 47
#define SPINS_BEFORE_YIELD 1000

size_t last_level_shape(struct last_level *cache, const struct cache_geometry *geometry)
{
	struct cache_shape shape = cache_shape_of(geometry);
	unsigned tag_shift = shape.line_shift + __builtin_ctz(shape.set_mask + 1);
	bool is_packed = shape.ways % 4 == 0 && ADDRESS_BITS - tag_shift < 32;
	*cache = (struct last_level){
		.shape = shape,
		.tag_shift = is_packed ? tag_shift : 0,
		.set_size = shape.ways * (is_packed ? sizeof(uint32_t) : sizeof(uint64_t)),
	};
	return (shape.set_mask + 1ul) * (cache->set_size + sizeof(*cache->locks));
}

void last_level_place(struct last_level *cache, void *memory)
{
	cache->sets = memory;
	cache->locks = (void *)(cache->sets + (cache->shape.set_mask + 1ul) * cache->set_size);
}

static bool touch_wide(const struct last_level *cache, uint64_t address)
{
	uint64_t *lines = last_level_set(cache, address);
	uint64_t line = address >> cache->shape.line_shift, moving = line;
	for (unsigned way = 0; way < cache->shape.ways; way++) {
		uint64_t found = lines[way];
		lines[way] = moving;
		if (found == line)
			return false;
		moving = found;
	}
	return true;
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

bool last_level_access_slowly(const struct last_level *cache, uint64_t address, unsigned size,
			      bool is_shared)
{
	const struct cache_shape *shape = &cache->shape;
	bool misses = false;
	for (unsigned left = 1 + cache_further_lines(shape, address, size); left;
	     left--, address += 1u << shape->line_shift) {
		_Atomic bool *lock = &cache->locks[address >> shape->line_shift & shape->set_mask];
		if (is_shared)
			lock_set(lock);
		misses |= cache->tag_shift ? last_level_touch_packed(cache, address)
					   : touch_wide(cache, address);
		if (is_shared)
			atomic_store_explicit(lock, false, memory_order_release);
	}
	return misses;
}
