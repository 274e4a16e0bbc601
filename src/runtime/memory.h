// Memory for code inside the user's process, which must leave the program's heap alone.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define PAGE_SIZE 4096ul
#define HUGE_PAGE_SIZE (2ul << 20)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static inline uint64_t align_down(uint64_t value, uint64_t unit)
{
	return value & ~(unit - 1);
}

static inline uint64_t align_up(uint64_t value, uint64_t unit)
{
	return align_down(value + unit - 1, unit);
}

// Zeroed pages, which take no memory until they are touched.
void *pages_map(size_t size);
void *pages_try_map(size_t size);			     // Returns NULL if the kernel refuses.
void *pages_grow(void *start, size_t size, size_t new_size); // They may move. `size` may be 0.
void pages_populate(void *start, size_t size);		     // Quicker than a fault for each page.
void pages_unmap(void *start, size_t size);
void pages_clear(void *start, size_t size); // Gives the memory back; the pages read as zero.

// Small blocks, not zeroed. The caller serialises these and remembers the size.
void *block_allocate(size_t size);
void block_free(void *block, size_t size);

// Supplied by the user of this library; called when the kernel refuses memory.
_Noreturn void memory_exhausted(size_t size);
