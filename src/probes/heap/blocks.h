// The live blocks, by address. All threads use the table at once, and seldom wait for each other.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct __attribute__((packed)) block {
	uint64_t address : 48; // Never 0.
	uint64_t size : 48;
	uint32_t path : 31;
	uint32_t is_threads_last : 1; // Its thread has ended, and had allocated none after it.
};

// Empties the table. A forked child has none of its memory.
void blocks_start(void);

// Each returns the block that was at the address, or one whose address is 0.
struct block blocks_put(struct block block);
struct block blocks_take(uint64_t address);

// Sets `is_threads_last`, unless the address is free or has passed to another path.
void blocks_mark_last(uint64_t address, uint32_t path);
