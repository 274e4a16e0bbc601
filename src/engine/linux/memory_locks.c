#include "engine/linux/memory_locks.h"

#include "engine/linux/mappings.h"
#include "engine/world.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <sys/mman.h>
#include <sys/resource.h>

static _Atomic int future_flags; // Those of the last mlockall, if it had MCL_FUTURE.

static bool lock_pages(uint64_t start, uint64_t size, int flags)
{
	if (SYSCALL(mlock2, start, size, MLOCK_ONFAULT) != 0)
		return false;
	// This fails for pages that cannot be read, which mlockall passes over.
	if (!(flags & MCL_ONFAULT))
		SYSCALL(mlock, start, size);
	return true;
}

bool memory_locks_apply(uint64_t start, uint64_t size)
{
	int flags = future_flags;
	return !flags || lock_pages(start, size, flags);
}

void memory_locks_after_fork(void)
{
	future_flags = 0;
}

// Past the limit, only the kernel knows whether the caller has the privilege.
static bool may_lock(uint64_t size)
{
	struct rlimit limit = { 0 };
	SYSCALL(getrlimit, RLIMIT_MEMLOCK, &limit);
	if (size <= limit.rlim_cur)
		return true;
	size = limit.rlim_cur + PAGE_SIZE;
	void *trial = pages_map(size);
	bool is_privileged = lock_pages((uint64_t)trial, size, MCL_ONFAULT);
	pages_unmap(trial, size);
	return is_privileged;
}

// Filling the pages may take long, or need another thread, so it is done without the lock.
static long lock_current(int flags)
{
	world_lock();
	if (!may_lock(mappings_total_size())) {
		world_unlock();
		return -ENOMEM;
	}
	uint64_t end = 0;
	for (const struct mapping *mapping; (mapping = mapping_from(end));) {
		uint64_t start = mappings_real_start(mapping);
		end = mapping->end;
		world_unlock();
		lock_pages(start, end - start, flags);
		world_lock();
	}
	world_unlock();
	return 0;
}

static long lock_all(int flags)
{
	if (flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) || !(flags & ~MCL_ONFAULT))
		return -EINVAL;
	// Locking nothing shows whether the caller may lock at all.
	long result = SYSCALL(mlock, 0, 0);
	if (!result && flags & MCL_CURRENT)
		result = lock_current(flags);
	if (!result)
		future_flags = flags & MCL_FUTURE ? flags : 0;
	return result;
}

bool memory_locks_syscall(long number, const uint64_t arguments[6], long *result)
{
	if (number == SYS_munlockall)
		future_flags = 0;
	if (number != SYS_mlockall)
		return false;
	*result = lock_all((int)arguments[0]);
	return true;
}
