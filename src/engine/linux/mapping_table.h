// The program's mappings, as it believes them to be. The engine's lock guards them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum mapping_flag {
	MAPPING_SHARED = 1, // It can change with no write through this mapping.
	MAPPING_STACK = 2,
	MAPPING_TRANSLATED = 4, // Code from it may be in the cache.
};

struct mapping {
	uint64_t start, end;
	uint32_t object;
	uint32_t reader; // An object whose translations have taken this mapping's contents as
			 // constant.
	uint8_t protection, flags;
};

// The first mapping that ends above the address, or NULL. Valid until the mappings change.
struct mapping *mapping_from(uint64_t address);
struct mapping *mapping_at(uint64_t address);

void mapping_table_add(struct mapping mapping); // Replaces what was there.
void mapping_table_remove(uint64_t start, uint64_t end);
void mapping_table_protect(uint64_t start, uint64_t end, int protection);

// Suggests a free address: the same one in every run, as long as the program's requests are.
uint64_t mapping_table_suggest(uint64_t size, bool near_cache);
