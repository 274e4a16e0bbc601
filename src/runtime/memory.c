#include "runtime/memory.h"

#include "runtime/syscall.h"

#include <sys/mman.h>

#define SMALLEST_CLASS 5
#define LARGEST_CLASS 16
#define CHUNK_SIZE (1ul << 20)

struct free_block {
	struct free_block *next;
};

static struct free_block *free_blocks[LARGEST_CLASS + 1];
static char *chunk;
static size_t chunk_left;

void *pages_try_map(size_t size)
{
	long start = SYSCALL(mmap, 0, size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	return syscall_failed(start) ? NULL : (void *)start;
}

void *pages_map(size_t size)
{
	void *start = pages_try_map(size);
	if (!start)
		memory_exhausted(size);
	return start;
}

void *pages_grow(void *start, size_t size, size_t new_size)
{
	if (!size)
		return pages_map(new_size);
	long moved = SYSCALL(mremap, start, size, new_size, MREMAP_MAYMOVE);
	if (syscall_failed(moved))
		memory_exhausted(new_size);
	return (void *)moved;
}

void pages_populate(void *start, size_t size)
{
	uint64_t first = align_down((uint64_t)start, PAGE_SIZE);
	if (size > 2 * PAGE_SIZE)
		SYSCALL(madvise, first, (uint64_t)start + size - first, MADV_POPULATE_WRITE);
}

void pages_unmap(void *start, size_t size)
{
	SYSCALL(munmap, start, size);
}

void pages_clear(void *start, size_t size)
{
	// MADV_DONTNEED would bring back the contents of a file that was mapped there.
	if (syscall_failed(SYSCALL(mmap, start, size, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0)))
		memory_exhausted(size);
}

static unsigned size_class(size_t size)
{
	return size <= 1ul << SMALLEST_CLASS ? SMALLEST_CLASS : 64 - __builtin_clzl(size - 1);
}

void *block_allocate(size_t size)
{
	unsigned class = size_class(size);
	if (class > LARGEST_CLASS)
		return pages_map(size);

	struct free_block *block = free_blocks[class];
	if (block) {
		free_blocks[class] = block->next;
		return block;
	}
	size = 1ul << class;
	if (chunk_left < size) {
		chunk = pages_map(CHUNK_SIZE);
		chunk_left = CHUNK_SIZE;
	}
	chunk_left -= size;
	return chunk + chunk_left;
}

void block_free(void *block, size_t size)
{
	unsigned class = size_class(size);
	if (class > LARGEST_CLASS) {
		pages_unmap(block, size);
		return;
	}
	struct free_block *freed = block;
	freed->next = free_blocks[class];
	free_blocks[class] = freed;
}
