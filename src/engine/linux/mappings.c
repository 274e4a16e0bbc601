#include "engine/linux/mappings.h"

#include "engine/cache/cache.h"
#include "engine/cache/code_watch.h"
#include "engine/cache/saved_code.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/linux/memory_limits.h"
#include "engine/linux/memory_locks.h"
#include "engine/timeline_probe.h"
#include "engine/world.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

#include <elf.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/shm.h>
#include <sys/stat.h>

#define ACCESS (PROT_READ | PROT_WRITE | PROT_EXEC)

#define USUAL_HUGE_PAGE_SHIFT 21

static uint64_t break_start, break_end;
static uint64_t largest_segment;
static bool may_read_imply_exec; // The program has asked for that personality, in some thread.

// The translator must be able to read whatever can run.
static int readable(int protection)
{
	return protection & PROT_EXEC ? protection | PROT_READ : protection;
}

// What the program gets when it asks for this protection.
static int granted(int protection)
{
	if (may_read_imply_exec && protection & PROT_READ &&
	    SYSCALL(personality, UINT32_MAX) & READ_IMPLIES_EXEC)
		protection |= PROT_EXEC;
	return protection & ACCESS;
}

struct pages pages_of(uint64_t start, uint64_t size)
{
	uint64_t end = start + align_up(size, PAGE_SIZE);
	return start % PAGE_SIZE || end <= start ? (struct pages){ 0 }
						 : (struct pages){ start, end };
}

bool mappings_overlap_engine(struct pages pages)
{
	return (pages.start < LOOKUP_TABLE_END && pages.end > PREDICTOR_TABLE) ||
	       (pages.start <= PROGRAM_FILE_PAGE && pages.end > CACHE_START);
}

static void refuse_engine_memory(struct pages pages)
{
	if (mappings_overlap_engine(pages))
		fail("the program claims the addresses 0x%lx to 0x%lx, where the translator is",
		     pages.start, pages.end);
}

static bool kernel_has(uint64_t start, uint64_t end)
{
	return SYSCALL(msync, start, end - start, MS_ASYNC) != -ENOMEM;
}

uint64_t mappings_real_start(const struct mapping *mapping)
{
	if (!(mapping->flags & MAPPING_FIRST_STACK))
		return mapping->start;
	uint64_t low = mapping->start, high = mapping->end;
	while (low < high) {
		uint64_t middle = align_down(low + (high - low) / 2, PAGE_SIZE);
		if (kernel_has(middle, mapping->end))
			high = middle;
		else
			low = middle + PAGE_SIZE;
	}
	return low;
}

uint64_t mappings_first_stack_size(void)
{
	uint64_t size = 0;
	FOR_EACH_MAPPING(mapping, STACK_TOP - LARGEST_STACK, STACK_TOP)
		if (mapping->flags & MAPPING_FIRST_STACK)
			size += mapping->end - mappings_real_start(mapping);
	return size;
}

void mappings_drop_code(struct pages pages)
{
	watch_forget(pages.start, pages.end);
	cache_invalidate(pages.start, pages.end);
}

// Removes the mappings that have the flag: all, or only those that the kernel no longer has.
static void remove_marked(struct pages pages, unsigned flag, bool are_gone)
{
	const struct mapping *mapping;
	while (pages.start < pages.end && (mapping = mapping_from(pages.start)) &&
	       mapping->start < pages.end) {
		struct pages own = { mapping->start, mapping->end };
		if (mapping->flags & flag && (are_gone || !(mapping->flags & MAPPING_FIRST_STACK ||
							    kernel_has(own.start, own.end)))) {
			mappings_drop_code(own);
			mapping_table_remove(own.start, own.end);
		}
		pages.start = own.end;
	}
}

void mappings_forget_unmapped(struct pages pages, unsigned flag)
{
	remove_marked(pages, flag, false);
}

static void begin_change(struct pages pages)
{
	mappings_drop_code(pages);
	mapping_table_mark(pages.start, pages.end, MAPPING_CHANGING);
}

// A call that fails may still have removed some of the pages, so the kernel is then asked.
static void end_change(struct pages pages, bool are_gone)
{
	remove_marked(pages, MAPPING_CHANGING, are_gone);
	FOR_EACH_MAPPING(mapping, pages.start, pages.end)
		mapping->flags &= ~MAPPING_CHANGING;
}

static void add(struct mapping mapping)
{
	INVARIANT(mapping.start < mapping.end && (mapping.start | mapping.end) % PAGE_SIZE == 0);
	mappings_drop_code((struct pages){ mapping.start, mapping.end });
	mapping_table_add(mapping);
	saved_code_note_mapping(mapping.start, mapping.end);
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

// What the mapping will be, but for its address.
static struct mapping describe(uint64_t size, int protection, int flags)
{
	uint64_t unit = PAGE_SIZE;
	if (flags & MAP_HUGETLB)
		unit = 1ul << ((flags >> MAP_HUGE_SHIFT & MAP_HUGE_MASK) ?: USUAL_HUGE_PAGE_SHIFT);
	struct mapping mapping = { 0, align_up(size, unit), .protection = granted(protection) };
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
	long start = SYSCALL(mmap, place, arguments[1], readable((int)arguments[2]),
			     arguments[3] | (is_our_choice ? MAP_FIXED_NOREPLACE : 0), arguments[4],
			     arguments[5]);
	if (syscall_failed(start) && is_our_choice) // io_uring, for one, takes no suggestions.
		return map_in_kernel(arguments[0], arguments);
	if (syscall_failed(start) || memory_locks_apply(start, arguments[1]))
		return start;
	SYSCALL(munmap, start, arguments[1]);
	return -EAGAIN;
}

// BOLT's -hugify and Node's --use-largepages put a copy of the program's code in its place, in
// anonymous memory. Returns the object whose names such memory keeps, or 0.
static uint32_t object_replaced_by(const struct mapping *new, struct pages pages)
{
	const struct mapping *old = pages.end ? mapping_at(pages.start) : NULL;
	bool is_in_code = old && old->protection & PROT_EXEC && pages.end <= old->end;
	return is_in_code && new->protection && !(new->flags &MAPPING_SHARED) ? old->object : 0;
}

// The kernel would choose a place at random for such a hint.
static bool is_taken(uint64_t hint, uint64_t size)
{
	struct pages pages = pages_of(align_down(hint, PAGE_SIZE), size);
	const struct mapping *next = mapping_from(pages.start);
	return (next && next->start < pages.end) || mappings_overlap_engine(pages);
}

long mappings_map(uint64_t address, uint64_t size, int protection, int flags, int fd,
		  uint64_t offset)
{
	bool is_file = !(flags & MAP_ANONYMOUS);
	struct mapping mapping = describe(size, protection, flags);
	struct pages replaced = { 0 };
	if (flags & MAP_FIXED && !(flags & MAP_FIXED_NOREPLACE))
		replaced = pages_of(address, mapping.end);
	refuse_engine_memory(replaced);

	world_lock();
	if (!memory_limits_allow(mapping_totals_of(&mapping),
				 mapping_table_totals_within(replaced.start, replaced.end))) {
		world_unlock();
		return -ENOMEM;
	}
	if (!is_file)
		mapping.object = object_replaced_by(&mapping, replaced);
	begin_change(replaced);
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
		end_change(replaced, false);
	} else {
		if (is_file && protection & PROT_EXEC)
			mapping.object = plan_file(start, mapping.end, offset, fd);
		mapping.start = start;
		mapping.end += start;
		add(mapping);
	}
	world_unlock();
	return start;
}

long mappings_unmap(uint64_t start, uint64_t size)
{
	struct pages pages = pages_of(start, size);
	refuse_engine_memory(pages);
	world_lock();
	begin_change(pages);
	world_unlock();
	long result = SYSCALL(munmap, start, size);
	world_lock();
	end_change(pages, result == 0);
	world_unlock();
	return result;
}

static long protect_in_kernel(long number, struct pages pages, const uint64_t arguments[6])
{
	int protection = granted((int)arguments[2]);
	long result = SYSCALL_PADDED(number, pages.start, pages.end - pages.start,
				     readable((int)arguments[2]), arguments[3], 0, 0);
	if (result != 0)
		return result;
	const struct mapping *first = mapping_at(pages.start);
	if (arguments[2] & PROT_GROWSDOWN && first)
		pages.start = first->start;
	if (!(protection & PROT_EXEC) || protection & PROT_WRITE)
		cache_invalidate(pages.start, pages.end);
	mapping_table_protect(pages.start, pages.end, protection);
	saved_code_note_mapping(pages.start, pages.end);
	return 0;
}

// The kernel changes one mapping after another, and leaves them changed when it comes to a hole or
// to one that refuses. Doing the same finds how far it got.
static long protect_in_turn(long number, struct pages pages, const uint64_t arguments[6])
{
	for (long result; pages.start < pages.end;) {
		const struct mapping *mapping = mapping_at(pages.start);
		if (!mapping)
			return -ENOMEM;
		struct pages piece = { pages.start, MIN(mapping->end, pages.end) };
		struct mapping changed = { piece.start, piece.end, .flags = mapping->flags,
					   .protection = arguments[2] & ACCESS };
		if (!memory_limits_allow(mapping_totals_of(&changed),
					 mapping_table_totals_within(piece.start, piece.end)))
			return -ENOMEM;
		if ((result = protect_in_kernel(number, piece, arguments)))
			return result;
		pages.start = piece.end;
	}
	return 0;
}

// It keeps the lock, since the engine changes protections too.
static long protect(long number, const uint64_t arguments[6])
{
	struct pages pages = pages_of(arguments[0], arguments[1]);
	if (!pages.end)
		return SYSCALL_PADDED(number, arguments[0], arguments[1], arguments[2],
				      arguments[3], 0, 0);
	struct mapping_totals most_added = { 0, arguments[2] & PROT_WRITE ? arguments[1] : 0 };
	world_lock();
	watch_forget(pages.start, pages.end);
	long result;
	if (mappings_overlap_engine(pages) ||
	    !memory_limits_allow(most_added, (struct mapping_totals){ 0 }))
		result = protect_in_turn(number, pages, arguments);
	else if ((result = protect_in_kernel(number, pages, arguments)))
		protect_in_turn(number, pages, arguments);
	world_unlock();
	return result;
}

// Where the kernel would choose the new address, the engine does, so that it repeats.
static long remap_in_kernel(const uint64_t arguments[6])
{
	uint64_t start = arguments[0], old_size = arguments[1], size = arguments[2];
	if (arguments[3] == MREMAP_MAYMOVE && old_size) {
		long result = SYSCALL(mremap, start, old_size, size, 0);
		if (result != -ENOMEM)
			return result;
		world_lock();
		uint64_t suggestion = mapping_table_suggest(align_up(size, PAGE_SIZE), false);
		world_unlock();
		long place = !suggestion ? -ENOMEM
					 : SYSCALL(mmap, suggestion, size, PROT_NONE,
						   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE |
							   MAP_FIXED_NOREPLACE,
						   -1, 0);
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

// Copies of the mappings that an mremap moves or resizes.
struct moving {
	struct mapping *pieces;
	size_t count;
	uint32_t object; // That they have once they are moved.
};

static struct moving copy_pieces(struct pages pages)
{
	struct moving moving = { 0 };
	FOR_EACH_MAPPING(mapping, pages.start, pages.end)
		moving.count++;
	struct mapping *next = moving.pieces = block_allocate(moving.count * sizeof(*next));
	FOR_EACH_MAPPING(mapping, pages.start, pages.end) {
		*next = *mapping;
		next->start = MAX(next->start, pages.start);
		next->end = MIN(next->end, pages.end);
		next->flags &= ~(MAPPING_CHANGING | MAPPING_FIRST_STACK);
		next++;
	}
	return moving;
}

static void add_moved(struct mapping piece, uint64_t distance, uint32_t object)
{
	piece.start += distance;
	piece.end += distance;
	if (distance) {
		piece.object = object;
		piece.reader = 0;
	}
	add(piece);
}

static void add_pieces(struct moving moving, const uint64_t arguments[6], long start)
{
	uint64_t from = arguments[0], size = align_up(arguments[2], PAGE_SIZE);
	bool grows = size > align_up(arguments[1], PAGE_SIZE);
	for (struct mapping *piece = moving.pieces; piece < moving.pieces + moving.count; piece++) {
		if (syscall_failed(start)) {
			// A move of several mappings can fail after the first few.
			uint64_t distance = arguments[4] - from;
			if (arguments[3] & MREMAP_FIXED && !mapping_at(piece->start) &&
			    kernel_has(piece->start + distance, piece->end + distance))
				add_moved(*piece, distance, 0);
			continue;
		}
		if (grows && piece == moving.pieces + moving.count - 1)
			piece->end = from + size;
		add_moved(*piece, start - from, moving.object);
	}
}

static bool may_remap(struct pages source, struct pages target, const uint64_t arguments[6])
{
	const struct mapping *first = mapping_at(arguments[0]);
	if (!first)
		return true;
	struct mapping growth = *first;
	growth.start = arguments[3] & MREMAP_DONTUNMAP ? 0 : source.end - source.start;
	growth.end = MAX(growth.start, arguments[2]);
	return memory_limits_allow(mapping_totals_of(&growth),
				   mapping_table_totals_within(target.start, target.end));
}

static long remap(const uint64_t arguments[6])
{
	struct pages source = pages_of(arguments[0], arguments[1]), target = { 0 };
	// An old size of zero asks for a second view of a shared mapping.
	struct pages kept = pages_of(arguments[0], MIN(arguments[1], arguments[2]) ?: 1);
	if (arguments[3] & MREMAP_FIXED)
		target = pages_of(arguments[4], arguments[2]);
	if (mappings_overlap_engine(kept))
		return -EFAULT;
	refuse_engine_memory(source);
	refuse_engine_memory(target);

	world_lock();
	if (!may_remap(source, target, arguments)) {
		world_unlock();
		return -ENOMEM;
	}
	begin_change(source);
	begin_change(target);
	mapping_table_mark(kept.start, kept.end, 0);
	struct moving moving = copy_pieces(kept);
	if (moving.count == 1 && moving.pieces->flags & MAPPING_WAS_WRITABLE)
		moving.object = object_replaced_by(moving.pieces, target);
	world_unlock();

	long start = remap_in_kernel(arguments);

	world_lock();
	mappings_drop_code(source);
	end_change(source, !syscall_failed(start) && !(arguments[3] & MREMAP_DONTUNMAP));
	end_change(target, false);
	add_pieces(moving, arguments, start);
	block_free(moving.pieces, moving.count * sizeof(*moving.pieces));
	world_unlock();
	return start;
}

void mappings_set_break(uint64_t start)
{
	break_start = break_end = start;
}

struct pages mappings_heap(void)
{
	return (struct pages){ break_start, align_up(break_end, PAGE_SIZE) };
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
	if (top < old_top && mappings_unmap(top, old_top - top) != 0)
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
	refuse_engine_memory(replaced);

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
		add(mapping);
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

bool mappings_syscall(long number, const uint64_t arguments[6], long *result)
{
	switch (number) {
	case SYS_mmap:
		*result = mappings_map(arguments[0], arguments[1], (int)arguments[2],
				       (int)arguments[3], (int)arguments[4], arguments[5]);
		return true;
	case SYS_munmap:
		*result = mappings_unmap(arguments[0], arguments[1]);
		return true;
	case SYS_mremap:
		*result = remap(arguments);
		return true;
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		*result = protect(number, arguments);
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
	case SYS_personality:
		may_read_imply_exec |=
			(uint32_t)arguments[0] != UINT32_MAX && arguments[0] & READ_IMPLIES_EXEC;
		return false;
	default:
		return false;
	}
}
