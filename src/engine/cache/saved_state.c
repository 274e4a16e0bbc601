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

// Most of the engine's tables are only needed to translate more, so they are mapped and not read.
// What translated code uses is quicker in huge pages, and the session is shared.
static bool is_worth_mapping(uint64_t start, size_t size)
{
	return start % PAGE_SIZE == 0 && size >= LEAST_MAPPED &&
	       start - (uint64_t)session >= sizeof(*session) &&
	       !(start >= CALL_RECORDS && start < LOOKUP_TABLE_END) &&
	       !(start > CACHE_STUBS && start < CACHE_END);
}

static void align_file(void)
{
	static const char padding[PAGE_SIZE];
	if (is_restoring)
		offset = align_up(offset, PAGE_SIZE);
	else
		transfer_bytes((char *)padding, -offset % PAGE_SIZE);
}

// Returns how many bytes it has mapped. The file system may forbid code.
static size_t map_pages(void *start, size_t size)
{
	int protection = PROT_READ | PROT_WRITE | ((uint64_t)start == CACHE_STUBS ? PROT_EXEC : 0);
	size = align_down(size, PAGE_SIZE);
	if (failure ||
	    syscall_failed(SYSCALL(mmap, start, size, protection,
				   MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file, offset)))
		return 0;
	offset += size;
	return size;
}

void saved_bytes(void *start, size_t size)
{
	size_t mapped = 0;
	if (is_worth_mapping((uint64_t)start, size)) {
		align_file();
		mapped = is_restoring ? map_pages(start, size) : 0;
	}
	if (is_restoring)
		pages_populate((char *)start + mapped, size - mapped);
	transfer_bytes((char *)start + mapped, size - mapped);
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

#define SAVED_TABLE(table)                 \
	SAVED_VALUE(session->count.table); \
	SAVED_ROWS(session->table, session->count.table)

static long transfer(int fd)
{
	file = fd;
	offset = failure = 0;
	SAVED_TABLE(scopes);
	SAVED_TABLE(fragments);
	SAVED_TABLE(positions);
	SAVED_TABLE(edges);
	SAVED_TABLE(arcs);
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
