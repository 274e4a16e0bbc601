#include "engine/linux/memory_calls.h"

#include "engine/cache/code_watch.h"
#include "engine/linux/code_object.h"
#include "engine/linux/memory_limits.h"
#include "engine/linux/memory_locks.h"
#include "engine/linux/protection.h"
#include "engine/linux/remap.h"
#include "engine/world.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <sys/mman.h>
#include <sys/shm.h>

#define USUAL_HUGE_PAGE_SHIFT 21

static uint64_t break_start, break_end;
static uint64_t largest_segment;

// What the mapping will be, but for its address.
static struct mapping describe(uint64_t size, int protection, int flags)
{
	uint64_t unit = PAGE_SIZE;
	if (flags & MAP_HUGETLB)
		unit = 1ul << ((flags >> MAP_HUGE_SHIFT & MAP_HUGE_MASK) ?: USUAL_HUGE_PAGE_SHIFT);
	struct mapping mapping = { 0, align_up(size, unit),
				   .protection = protection_granted(protection) };
	if ((flags & MAP_TYPE) != MAP_PRIVATE)
		mapping.flags |= MAPPING_SHARED;
	if (flags & (MAP_STACK | MAP_GROWSDOWN))
		mapping.flags |= MAPPING_STACK;
	return mapping;
}

// The kernel passes over a mere hint for a large mapping unless there is room to align it too.
static long map_in_kernel(uint64_t place, const uint64_t arguments[6])
{
	bool is_our_choice = place != arguments[0];
	long start = SYSCALL(mmap, place, arguments[1], protection_for_kernel((int)arguments[2]),
			     arguments[3] | (is_our_choice ? MAP_FIXED_NOREPLACE : 0), arguments[4],
			     arguments[5]);
	if (syscall_failed(start) && is_our_choice) // io_uring, for one, takes no suggestions.
		return map_in_kernel(arguments[0], arguments);
	if (syscall_failed(start) || memory_locks_apply(start, arguments[1]))
		return start;
	SYSCALL(munmap, start, arguments[1]);
	return -EAGAIN;
}

// The kernel would choose a place at random for such a hint.
static bool is_taken(uint64_t hint, uint64_t size)
{
	struct pages pages = pages_of(align_down(hint, PAGE_SIZE), size);
	const struct mapping *next = mapping_from(pages.start);
	return (next && next->start < pages.end) || mappings_overlap_engine(pages);
}

long memory_calls_map(uint64_t address, uint64_t size, int protection, int flags, int fd,
		      uint64_t offset)
{
	bool is_file = !(flags & MAP_ANONYMOUS);
	struct mapping mapping = describe(size, protection, flags);
	struct pages replaced = { 0 };
	if (flags & MAP_FIXED && !(flags & MAP_FIXED_NOREPLACE))
		replaced = pages_of(address, mapping.end);
	mappings_refuse_engine_memory(replaced);

	world_lock();
	if (!memory_limits_allow(mapping_totals_of(&mapping),
				 mapping_table_totals_within(replaced.start, replaced.end))) {
		world_unlock();
		return -ENOMEM;
	}
	if (!is_file)
		mapping.object = code_object_replaced_by(&mapping, replaced);
	mappings_begin_change(replaced);
	uint64_t place = address;
	if (!(flags & (MAP_FIXED | MAP_32BIT | MAP_HUGETLB | MAP_FIXED_NOREPLACE)) &&
	    (!address || is_taken(address, mapping.end)))
		place = mapping_table_suggest(
			mapping.end, protection & PROT_EXEC || (is_file && flags & MAP_DENYWRITE));
	world_unlock();

	long start =
		map_in_kernel(place, (uint64_t[]){ address, size, protection, flags, fd, offset });

	world_lock();
	if (syscall_failed(start)) {
		mappings_end_change(replaced, false);
	} else {
		if (is_file && protection & PROT_EXEC)
			mapping.object = code_object_for_file(start, mapping.end, offset, fd);
		mapping.start = start;
		mapping.end += start;
		mappings_add(mapping);
	}
	world_unlock();
	return start;
}

long memory_calls_unmap(uint64_t start, uint64_t size)
{
	struct pages pages = pages_of(start, size);
	mappings_refuse_engine_memory(pages);
	world_lock();
	mappings_begin_change(pages);
	world_unlock();
	long result = SYSCALL(munmap, start, size);
	world_lock();
	mappings_end_change(pages, result == 0);
	world_unlock();
	return result;
}

void memory_calls_set_break(uint64_t start)
{
	break_start = break_end = start;
}

struct pages memory_calls_heap(void)
{
	return (struct pages){ break_start, align_up(break_end, PAGE_SIZE) };
}

static long move_break(uint64_t wanted)
{
	uint64_t old_top = align_up(break_end, PAGE_SIZE), top = align_up(wanted, PAGE_SIZE);
	if (wanted < break_start || top < wanted)
		return (long)break_end;
	if (top > old_top && syscall_failed(memory_calls_map(
				     old_top, top - old_top, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0)))
		return (long)break_end;
	if (top < old_top && memory_calls_unmap(top, old_top - top) != 0)
		return (long)break_end;
	break_end = wanted;
	return (long)break_end;
}

static long attach_segment(const uint64_t arguments[6])
{
	int flags = (int)arguments[2];
	struct shmid_ds status = { 0 };
	SYSCALL(shmctl, arguments[0], IPC_STAT, &status);
	struct mapping mapping = describe(status.shm_segsz ?: 1,
					  PROT_READ | (flags & SHM_RDONLY ? 0 : PROT_WRITE) |
						  (flags & SHM_EXEC ? PROT_EXEC : 0),
					  MAP_SHARED);
	struct pages replaced = { 0 };
	if (flags & SHM_REMAP)
		replaced = pages_of(align_down(arguments[1], PAGE_SIZE), mapping.end);
	mappings_refuse_engine_memory(replaced);

	world_lock();
	watch_forget(replaced.start, replaced.end);
	long start = -ENOMEM;
	if (memory_limits_allow(mapping_totals_of(&mapping),
				mapping_table_totals_within(replaced.start, replaced.end)))
		start = SYSCALL(shmat, arguments[0], arguments[1], flags);
	if (!syscall_failed(start) && !memory_locks_apply(start, mapping.end)) {
		SYSCALL(shmdt, start);
		start = -EAGAIN;
	}
	if (!syscall_failed(start)) {
		largest_segment = MAX(largest_segment, mapping.end);
		mapping.start = start;
		mapping.end += start;
		mapping.flags |= MAPPING_SEGMENT;
		mappings_add(mapping);
	}
	world_unlock();
	return start;
}

// The segment may be in several pieces by now, with other mappings between them.
static long detach_segment(uint64_t start)
{
	world_lock();
	long result = SYSCALL(shmdt, start);
	if (result == 0)
		mappings_forget_unmapped(pages_of(start, largest_segment), MAPPING_SEGMENT);
	world_unlock();
	return result;
}

bool memory_calls_syscall(long number, const uint64_t arguments[6], long *result)
{
	switch (number) {
	case SYS_mmap:
		*result = memory_calls_map(arguments[0], arguments[1], (int)arguments[2],
					   (int)arguments[3], (int)arguments[4], arguments[5]);
		return true;
	case SYS_munmap:
		*result = memory_calls_unmap(arguments[0], arguments[1]);
		return true;
	case SYS_mremap:
		*result = remap_syscall(arguments);
		return true;
	case SYS_brk:
		*result = move_break(arguments[0]);
		return true;
	case SYS_shmat:
		*result = attach_segment(arguments);
		return true;
	case SYS_shmdt:
		*result = detach_segment(arguments[0]);
		return true;
	default:
		return false;
	}
}
