#include "runtime/map.h"

#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <sys/mman.h>

#define FIRST_CAPACITY 256

static uint32_t home_of(const struct map *map, uint64_t key, uint32_t subkey)
{
	uint64_t mixed = (key + subkey * 0xd6e8feb86659fd93ul) * 0x9e3779b97f4a7c15ul;
	return mixed >> (64 - __builtin_ctz(map->capacity));
}

static struct map_entry *find(const struct map *map, uint64_t key, uint32_t subkey)
{
	for (uint32_t i = home_of(map, key, subkey);; i = (i + 1) & (map->capacity - 1)) {
		struct map_entry *entry = &map->entries[i];
		if (!entry->value || (entry->key == key && entry->subkey == subkey))
			return entry;
	}
}

static void grow(struct map *map)
{
	struct map old = *map;
	map->capacity = old.capacity ? old.capacity * 4 : FIRST_CAPACITY;
	size_t size = map->capacity * sizeof(struct map_entry);
	map->entries = pages_map(size);
	// Entries land on every page, and a read before the write would fault twice.
	if (size >= HUGE_PAGE_SIZE)
		SYSCALL(madvise, map->entries, size, MADV_HUGEPAGE);
	SYSCALL(madvise, map->entries, size, MADV_POPULATE_WRITE);
	for (uint32_t i = 0; i < old.capacity; i++)
		if (old.entries[i].value)
			*find(map, old.entries[i].key, old.entries[i].subkey) = old.entries[i];
	map_clear(&old);
}

uint32_t map_get(const struct map *map, uint64_t key, uint32_t subkey)
{
	return map->count ? find(map, key, subkey)->value : 0;
}

void map_prefetch(const struct map *map, uint64_t key, uint32_t subkey)
{
	if (map->count)
		__builtin_prefetch(&map->entries[home_of(map, key, subkey)]);
}

void map_put(struct map *map, uint64_t key, uint32_t subkey, uint32_t value)
{
	if (map->count >= map->capacity / 4 * 3)
		grow(map);
	struct map_entry *entry = find(map, key, subkey);
	map->count += !entry->value;
	*entry = (struct map_entry){ key, subkey, value };
}

void map_remove(struct map *map, uint64_t key, uint32_t subkey)
{
	if (!map_get(map, key, subkey))
		return;
	uint32_t mask = map->capacity - 1;
	uint32_t hole = find(map, key, subkey) - map->entries;
	// Move back the entries whose search would otherwise stop at the hole.
	for (uint32_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
		uint32_t home = home_of(map, map->entries[i].key, map->entries[i].subkey);
		if (((i - home) & mask) >= ((i - hole) & mask)) {
			map->entries[hole] = map->entries[i];
			hole = i;
		}
	}
	map->entries[hole].value = 0;
	map->count--;
}

void map_clear(struct map *map)
{
	if (map->entries)
		pages_unmap(map->entries, map->capacity * sizeof(struct map_entry));
	*map = (struct map){ 0 };
}
