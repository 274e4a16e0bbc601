#include "engine/cache/saved_state.h"

#include "engine/collector.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <sys/mman.h>

// The linker gathers one for each SAVED_STATE.
extern void (*const __start_state_transferrers[])(void); // NOLINT(bugprone-reserved-identifier)
extern void (*const __stop_state_transferrers[])(void);	 // NOLINT(bugprone-reserved-identifier)

static int file;
static bool is_restoring;
static long failure;

bool saved_state_is_restoring(void)
{
	return is_restoring;
}

void saved_bytes(void *start, size_t size)
{
	if (is_restoring)
		pages_populate(start, size);
	for (char *next = start, *end = next + size; !failure && next < end;) {
		long done = is_restoring ? SYSCALL(read, file, next, end - next)
					 : SYSCALL(write, file, next, end - next);
		if (done > 0)
			next += done;
		else if (done != -EINTR)
			failure = done ?: -EIO;
	}
}

void saved_map(struct map *map)
{
	struct map saved = *map;
	SAVED_VALUE(saved);
	if (is_restoring && saved.capacity) {
		map_reset(map, saved.capacity);
		map->count = saved.count;
	}
	SAVED_ROWS(map->entries, saved.capacity);
}

#define SAVED_TABLE(table)                 \
	SAVED_VALUE(session->count.table); \
	SAVED_ROWS(session->table, session->count.table)

static long transfer(int fd)
{
	file = fd;
	failure = 0;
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
