// The live blocks, by address. All threads use the table at once, and seldom wait for each other.
#pragma once

#include <stdint.h>

struct block {
	uint64_t size;
	uint32_t path;		  // 0 for no block.
	uint32_t is_threads_last; // Its thread has ended, and had allocated none after it.
};

// Empties the table. A forked child has none of its memory.
void blocks_start(void);

// Each returns the block that was at the address, if there was one.
struct block blocks_put(uint64_t address, struct block block);
struct block blocks_take(uint64_t address);

// Sets `is_threads_last`, unless the address is free or has passed to another path.
void blocks_mark_last(uint64_t address, uint32_t path);
