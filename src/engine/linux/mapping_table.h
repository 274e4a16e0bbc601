// The program's mappings, as it believes them to be. The engine's lock guards them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum region_flag {
	REGION_SHARED = 1, // It can change with no write through this mapping.
	REGION_STACK = 2,
	REGION_TRANSLATED = 4, // Code from it may be in the cache.
};

struct region {
	uint64_t start, end;
	uint32_t object;
	uint32_t reader; // An object whose translations have taken this region's contents as
			 // constant.
	uint8_t protection, flags;
};

// The first region that ends above the address, or NULL. Valid until the regions change.
struct region *region_from(uint64_t address);
struct region *region_at(uint64_t address);

void regions_add(struct region region); // Replaces what was there.
void regions_remove(uint64_t start, uint64_t end);
void regions_protect(uint64_t start, uint64_t end, int protection);

// Suggests a free address: the same one in every run, as long as the program's requests are.
uint64_t regions_suggest(uint64_t size, bool near_cache);
