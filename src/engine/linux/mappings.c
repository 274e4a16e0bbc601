#include "engine/linux/mappings.h"

#include "engine/cache/cache.h"
#include "engine/cache/code_watch.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/linux/mapping_table.h"
#include "engine/timeline_probe.h"
#include "engine/world.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

#include <elf.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>

#define ACCESS (PROT_READ | PROT_WRITE | PROT_EXEC)

static uint64_t break_start, break_end;

// The translator must be able to read whatever can run.
static int readable(int protection)
{
	return protection & PROT_EXEC ? protection | PROT_READ : protection;
}

static bool overlaps_engine(uint64_t start, uint64_t end)
{
	return (start < LOOKUP_TABLE_END && end > PREDICTOR_TABLE) ||
	       (start < CACHE_END && end > CACHE_START);
}

static void refuse_engine_memory(uint64_t start, uint64_t size)
{
	if (size <= UINT64_MAX - start && overlaps_engine(start, start + size))
		fail("the program claims the addresses 0x%lx to 0x%lx, where the translator is",
		     start, start + size);
}

// Code in the range has changed or gone.
static void drop_code(uint64_t start, uint64_t end)
{
	watch_forget(start, end);
	cache_invalidate(start, end);
}

static uint32_t request_plan(uint64_t address, uint64_t offset, int fd, uint64_t inode)
{
	session->mailbox.plan = (struct plan_request){ address, offset, inode, fd };
	return collector_request(REQUEST_PLAN);
}

static uint32_t plan_file(uint64_t address, uint64_t size, uint64_t offset, int fd)
{
	struct stat status = { 0 };
	char link[48];
	if (SYSCALL(fstat, fd, &status) != 0 || !S_ISREG(status.st_mode))
		return 0;
	text_format(link, sizeof(link), "/proc/thread-self/fd/%d", fd);
	long length = SYSCALL(readlink, link, session->mailbox.text, PATH_MAX);
	if (length <= 0) {
		collector_warn("/proc is not available, so the code at 0x%lx has no names",
			       address);
		return 0;
	}
	session->mailbox.text[length] = 0;
	probe_engine_busy(thread_current(), true);
	uint32_t object = request_plan(address, offset, fd, status.st_ino);
	probe_object_mapped(object, address, size, offset, status.st_ino, session->mailbox.text);
	probe_engine_busy(thread_current(), false);
	return object;
}

void mappings_add_vdso(uint64_t start)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)start;
	uint64_t size = header->e_shoff + (uint64_t)header->e_shnum * header->e_shentsize;
	session->mailbox.text[0] = 0;
	mapping_table_add((struct mapping){ start, start + align_up(size, PAGE_SIZE),
					    request_plan(start, 0, -1, 0),
					    .protection = PROT_READ | PROT_EXEC });
}

long mappings_map(uint64_t address, uint64_t size, int protection, int flags, int fd,
		  uint64_t offset)
{
	bool is_file = !(flags & MAP_ANONYMOUS);
	uint64_t rounded = align_up(size, PAGE_SIZE), place = address;
	if (flags & MAP_FIXED) {
		refuse_engine_memory(address, size);
		drop_code(address, address + rounded);
	} else if (!address && !(flags & (MAP_32BIT | MAP_HUGETLB | MAP_FIXED_NOREPLACE))) {
		place = mapping_table_suggest(rounded, protection & PROT_EXEC ||
							       (is_file && flags & MAP_DENYWRITE));
	}
	long start = SYSCALL(mmap, place, size, readable(protection), flags, fd, offset);
	if (start == -EINVAL && place != address) // io_uring, for one, takes no suggestions.
		start = SYSCALL(mmap, address, size, readable(protection), flags, fd, offset);
	if (syscall_failed(start))
		return start;

	struct mapping mapping = { start, start + rounded, .protection = protection & ACCESS };
	if ((flags & MAP_TYPE) != MAP_PRIVATE)
		mapping.flags |= MAPPING_SHARED;
	if (flags & (MAP_STACK | MAP_GROWSDOWN))
		mapping.flags |= MAPPING_STACK;
	if (is_file && protection & PROT_EXEC)
		mapping.object = plan_file(start, rounded, offset, fd);
	mapping_table_add(mapping);
	return start;
}

static long unmap(uint64_t start, uint64_t size)
{
	refuse_engine_memory(start, size);
	long result = SYSCALL(munmap, start, size);
	if (result == 0) {
		drop_code(start, start + align_up(size, PAGE_SIZE));
		mapping_table_remove(start, start + align_up(size, PAGE_SIZE));
	}
	return result;
}

static long protect(long number, const uint64_t arguments[6])
{
	uint64_t start = arguments[0], end = start + align_up(arguments[1], PAGE_SIZE);
	int protection = (int)arguments[2];
	if (overlaps_engine(start, end))
		return -ENOMEM;
	const struct mapping *first = mapping_at(start);
	if (protection & PROT_GROWSDOWN && first)
		start = first->start;
	watch_forget(start, end);
	long result = SYSCALL_PADDED(number, arguments[0], arguments[1], readable(protection),
				     arguments[3], 0, 0);
	if (result != 0)
		return result;
	if (!(protection & PROT_EXEC) || protection & PROT_WRITE)
		cache_invalidate(start, end);
	mapping_table_protect(start, end, protection & ACCESS);
	return 0;
}

// Where the kernel would choose the new address, the engine does, so that it repeats.
static long remap_in_kernel(const uint64_t arguments[6])
{
	uint64_t start = arguments[0], old_size = arguments[1], size = arguments[2];
	if (arguments[3] == MREMAP_MAYMOVE && old_size) {
		long result = SYSCALL(mremap, start, old_size, size, 0);
		if (result != -ENOMEM)
			return result;
		long place =
			SYSCALL(mmap, mapping_table_suggest(align_up(size, PAGE_SIZE), false), size,
				PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
		if (!syscall_failed(place)) {
			result = SYSCALL(mremap, start, old_size, size,
					 MREMAP_MAYMOVE | MREMAP_FIXED, place);
			if (result == place)
				return result;
			SYSCALL(munmap, place, size);
		}
	}
	return SYSCALL(mremap, start, old_size, size, arguments[3], arguments[4]);
}

static long remap(const uint64_t arguments[6])
{
	uint64_t old_start = arguments[0], old_end = old_start + align_up(arguments[1], PAGE_SIZE);
	uint64_t size = align_up(arguments[2], PAGE_SIZE);
	if (arguments[3] & MREMAP_FIXED) {
		refuse_engine_memory(arguments[4], size);
		drop_code(arguments[4], arguments[4] + size);
	}
	drop_code(old_start, old_end);
	const struct mapping *old = mapping_at(old_start);
	struct mapping moved =
		old ? *old : (struct mapping){ .protection = PROT_READ | PROT_WRITE };
	long start = remap_in_kernel(arguments);
	if (syscall_failed(start))
		return start;
	if (!(arguments[3] & MREMAP_DONTUNMAP))
		mapping_table_remove(old_start, old_end);
	if ((uint64_t)start != old_start)
		moved.object = 0;
	moved.start = start;
	moved.end = start + size;
	mapping_table_add(moved);
	return start;
}

void mappings_set_break(uint64_t start)
{
	break_start = break_end = start;
}

static long move_break(uint64_t wanted)
{
	uint64_t old_top = align_up(break_end, PAGE_SIZE), top = align_up(wanted, PAGE_SIZE);
	if (wanted < break_start || top < wanted)
		return (long)break_end;
	if (top > old_top &&
	    syscall_failed(mappings_map(old_top, top - old_top, PROT_READ | PROT_WRITE,
					MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0)))
		return (long)break_end;
	if (top < old_top)
		unmap(top, old_top - top);
	break_end = wanted;
	return (long)break_end;
}

static long attach_segment(const uint64_t arguments[6])
{
	int flags = (int)arguments[2];
	struct shmid_ds status = { 0 };
	SYSCALL(shmctl, arguments[0], IPC_STAT, &status);
	long start = SYSCALL(shmat, arguments[0], arguments[1], flags);
	if (syscall_failed(start))
		return start;
	uint64_t end = start + align_up(status.shm_segsz, PAGE_SIZE);
	int protection = PROT_READ | (flags & SHM_RDONLY ? 0 : PROT_WRITE) |
			 (flags & SHM_EXEC ? PROT_EXEC : 0);
	drop_code(start, end);
	mapping_table_add(
		(struct mapping){ start, end, .protection = protection, .flags = MAPPING_SHARED });
	return start;
}

static long detach_segment(uint64_t start)
{
	long result = SYSCALL(shmdt, start);
	const struct mapping *mapping = mapping_at(start);
	if (result == 0 && mapping) {
		uint64_t end = mapping->end;
		drop_code(start, end);
		mapping_table_remove(start, end);
	}
	return result;
}

// Advice can block on another of the program's threads, so it is given with no lock.
static long advise(const uint64_t arguments[6])
{
	int advice = (int)arguments[2];
	if (advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE) {
		world_lock();
		drop_code(arguments[0], arguments[0] + align_up(arguments[1], PAGE_SIZE));
		world_unlock();
	}
	return SYSCALL(madvise, arguments[0], arguments[1], advice);
}

static long change(long number, const uint64_t arguments[6])
{
	switch (number) {
	case SYS_mmap:
		return mappings_map(arguments[0], arguments[1], (int)arguments[2],
				    (int)arguments[3], (int)arguments[4], arguments[5]);
	case SYS_munmap:
		return unmap(arguments[0], arguments[1]);
	case SYS_mremap:
		return remap(arguments);
	case SYS_brk:
		return move_break(arguments[0]);
	case SYS_shmat:
		return attach_segment(arguments);
	case SYS_shmdt:
		return detach_segment(arguments[0]);
	default:
		return protect(number, arguments);
	}
}

long mappings_syscall(long number, const uint64_t arguments[6])
{
	if (number == SYS_madvise)
		return advise(arguments);
	world_lock();
	long result = change(number, arguments);
	world_unlock();
	return result;
}
