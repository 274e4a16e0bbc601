#include "engine/linux/advice.h"

#include "engine/cache/code_watch.h"
#include "engine/collector.h"
#include "engine/guest_memory.h"
#include "engine/linux/mappings.h"
#include "engine/linux/new_interfaces.h"
#include "engine/world.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <limits.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/uio.h>

static bool has_fork_advice, has_fork_events;

static bool discards_contents(int advice)
{
	return advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED || advice == MADV_FREE ||
	       advice == MADV_REMOVE || advice == MADV_GUARD_INSTALL || advice == MADV_HWPOISON;
}

static bool has_code_or_constants(struct pages pages)
{
	FOR_EACH_MAPPING(mapping, pages.start, pages.end)
		if (mapping->protection & PROT_EXEC || mapping->reader)
			return true;
	return false;
}

// Returns whether the range holds anything that a translation can depend on.
static bool drop_code(struct pages pages)
{
	world_lock();
	bool has_code = has_code_or_constants(pages);
	if (has_code)
		mappings_drop_code(pages);
	world_unlock();
	return has_code;
}

static void mark(struct pages pages, unsigned flag)
{
	world_lock();
	mapping_table_mark(pages.start, pages.end, flag);
	world_unlock();
}

// Returns whether code must be dropped again after the call, since another thread may translate
// the old bytes meanwhile.
static bool prepare_advice(struct pages pages, int advice)
{
	if (advice == MADV_DONTFORK || advice == MADV_WIPEONFORK) {
		has_fork_advice = true;
		mark(pages, MAPPING_FORK_ADVICE);
	}
	return (discards_contents(advice) || advice == MADV_POPULATE_WRITE) && drop_code(pages);
}

// To the program, the translator's memory is a hole: the kernel would advise the rest, and fail.
static long advise_around_engine(struct pages pages, int advice)
{
	world_lock();
	FOR_EACH_MAPPING(mapping, pages.start, pages.end) {
		uint64_t start = MAX(mapping->start, pages.start);
		SYSCALL(madvise, start, MIN(mapping->end, pages.end) - start, advice);
	}
	world_unlock();
	return -ENOMEM;
}

static long advise(const uint64_t arguments[6])
{
	struct pages pages = pages_of(arguments[0], arguments[1]);
	int advice = (int)arguments[2];
	bool has_code = prepare_advice(pages, advice);
	long result = mappings_overlap_engine(pages)
			      ? advise_around_engine(pages, advice)
			      : SYSCALL(madvise, arguments[0], arguments[1], advice);
	if (has_code)
		drop_code(pages);
	return result;
}

static bool prepare_each_advice(const uint64_t arguments[6])
{
	bool has_code = false;
	struct iovec range;
	for (uint64_t i = 0; i < MIN(arguments[2], IOV_MAX) &&
			     !guest_read(&range, arguments[1] + i * sizeof(range), sizeof(range));
	     i++)
		has_code |= prepare_advice(pages_of((uint64_t)range.iov_base, range.iov_len),
					   (int)arguments[3]);
	return has_code;
}

// Advice that changes memory is allowed only for the caller's own.
static long advise_process(const uint64_t arguments[6])
{
	bool has_code = prepare_each_advice(arguments);
	long result = SYSCALL(process_madvise, arguments[0], arguments[1], arguments[2],
			      arguments[3], arguments[4]);
	if (has_code)
		prepare_each_advice(arguments);
	return result;
}

static long seal(const uint64_t arguments[6])
{
	struct pages pages = pages_of(arguments[0], arguments[1]);
	if (mappings_overlap_engine(pages))
		return -ENOMEM;
	world_lock();
	watch_forget(pages.start, pages.end);
	long result = SYSCALL(mseal, arguments[0], arguments[1], arguments[2]);
	if (result == 0)
		mapping_table_mark(pages.start, pages.end, MAPPING_SEALED);
	world_unlock();
	return result;
}

static void note_userfault_request(uint32_t request, uint64_t argument)
{
	struct uffdio_api api;
	struct uffdio_range range;
	struct userfault_move move;
	if (request == UFFDIO_API && !guest_read(&api, argument, sizeof(api)))
		has_fork_events |= !!(api.features & UFFD_FEATURE_EVENT_FORK);
	else if (request == UFFDIO_REGISTER && !guest_read(&range, argument, sizeof(range)))
		mark(pages_of(range.start, range.len), MAPPING_ON_DEMAND);
	else if (request == USERFAULT_MOVE && !guest_read(&move, argument, sizeof(move)))
		drop_code(pages_of(move.from, move.size));
}

bool advice_syscall(long number, const uint64_t arguments[6], long *result)
{
	if (number == SYS_madvise) {
		*result = advise(arguments);
	} else if (number == SYS_process_madvise) {
		*result = advise_process(arguments);
	} else if (number == SYS_mseal) {
		*result = seal(arguments);
	} else {
		if (number == SYS_ioctl)
			note_userfault_request(arguments[1], arguments[2]);
		return false;
	}
	return true;
}

// Such a fork waits until a thread has read its event, and no thread can run during a fork.
void advice_check_fork(void)
{
	if (has_fork_events && threads_alive() > 1)
		fail("a program with threads forks while userfaultfd reports forks "
		     "(UFFD_FEATURE_EVENT_FORK), which is not supported");
}

void advice_after_fork(void)
{
	struct pages all = { 0, has_fork_advice ? UINT64_MAX : 0 };
	mappings_forget_unmapped(all, MAPPING_FORK_ADVICE);
	FOR_EACH_MAPPING(mapping, all.start, all.end)
		if (mapping->flags & MAPPING_FORK_ADVICE)
			mappings_drop_code((struct pages){ mapping->start, mapping->end });
}
