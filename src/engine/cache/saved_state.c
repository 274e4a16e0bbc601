#include "engine/cache/saved_state.h"

#include "engine/collector.h"
#include "engine/layout.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <sys/mman.h>

#define LEAST_MAPPED (4 * PAGE_SIZE)

// The linker gathers one for each SAVED_STATE.
extern void (*const __start_state_transferrers[])(void); // NOLINT(bugprone-reserved-identifier)
extern void (*const __stop_state_transferrers[])(void);	 // NOLINT(bugprone-reserved-identifier)

static int file;
static uint64_t offset;
static bool is_restoring;
static long failure;

bool saved_state_is_restoring(void)
{
	return is_restoring;
}

static void transfer_bytes(char *next, size_t size)
{
	for (const char *end = next + size; !failure && next < end;) {
		long done = is_restoring ? SYSCALL(pread64, file, next, end - next, offset)
					 : SYSCALL(write, file, next, end - next);
		if (done > 0) {
			next += done;
			offset += done;
		} else if (done != -EINTR) {
			failure = done ?: -EIO;
		}
	}
}

static void align_file(void)
{
	static const char padding[PAGE_SIZE];
	if (is_restoring)
		offset = align_up(offset, PAGE_SIZE);
	else
		transfer_bytes((char *)padding, -offset % PAGE_SIZE);
}

// Fails if the file system forbids code.
static bool map_pages(void *start, size_t size)
{
	bool is_code = (uint64_t)start >= CACHE_STUBS && (uint64_t)start < CACHE_END;
	int protection = PROT_READ | PROT_WRITE | (is_code ? PROT_EXEC : 0);
	if (failure ||
	    syscall_failed(SYSCALL(mmap, start, size, protection,
				   MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file, offset)))
		return false;
	offset += size;
	return true;
}

void saved_bytes_in_place(void *start, size_t size)
{
	if (is_restoring)
		pages_populate(start, size);
	transfer_bytes(start, size);
}

void saved_bytes(void *start, size_t size)
{
	if ((uint64_t)start % PAGE_SIZE == 0 && size >= LEAST_MAPPED) {
		size = align_up(size, PAGE_SIZE);
		align_file();
		if (is_restoring && map_pages(start, size))
			return;
	}
	saved_bytes_in_place(start, size);
}

void saved_map(struct map *map)
{
	struct map saved = *map;
	SAVED_VALUE(saved);
	if (is_restoring && saved.capacity && !failure) {
		map_clear(map);
		saved.entries = pages_map(saved.capacity * sizeof(*saved.entries));
		*map = saved;
	}
	SAVED_ROWS(map->entries, saved.capacity);
}

static long transfer(int fd)
{
	file = fd;
	offset = failure = 0;
	SAVED_VALUE(session->count.scopes);
	SAVED_VALUE(session->count.fragments);
	SAVED_VALUE(session->count.positions);
	SAVED_VALUE(session->count.edges);
	SAVED_VALUE(session->count.arcs);
	SAVED_VALUE(session->count.counters);
	for (void (*const *transferrer)(void) = __start_state_transferrers;
	     transferrer != __stop_state_transferrers && !failure; transferrer++)
		(*transferrer)();
	return failure;
}

long saved_state_write(int fd)
{
	is_restoring = false;
	return transfer(fd);
}

long saved_state_restore(int fd)
{
	is_restoring = true;
	return transfer(fd);
}
