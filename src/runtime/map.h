// A hash map from a pair of numbers to a number other than zero. A zeroed map is empty.
#pragma once

#include <stdint.h>

struct map_entry {
	uint64_t key;
	uint32_t subkey;
	uint32_t value;
};

struct map {
	struct map_entry *entries;
	uint32_t capacity, count;
};

uint32_t map_get(const struct map *map, uint64_t key, uint32_t subkey); // 0 if absent.
void map_prefetch(const struct map *map, uint64_t key, uint32_t subkey);
void map_put(struct map *map, uint64_t key, uint32_t subkey, uint32_t value);
void map_remove(struct map *map, uint64_t key, uint32_t subkey);
void map_clear(struct map *map);
