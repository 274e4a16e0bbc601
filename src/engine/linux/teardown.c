#include "engine/linux/teardown.h"

#include "engine/collector.h"
#include "engine/linux/mapping_table.h"
#include "engine/linux/mappings.h"
#include "engine/thread.h"
#include "engine/x86/host.h"
#include "runtime/memory.h"

#include <sys/mman.h>

#define USER_SPACE_END 0x7ffffffff000

// More than the calls that are still to come need, and than the C library keeps for a thread.
#define STACK_REACH (64 << 10)
#define THREAD_POINTER_REACH (8 << 10)

extern char __executable_start[], _end[]; // NOLINT(bugprone-reserved-identifier)

static struct pages pages_around(uint64_t start, uint64_t end)
{
	return (struct pages){ align_down(start, PAGE_SIZE), align_up(end, PAGE_SIZE) };
}

// The kernel marks the robust mutexes of a thread that ends, which other processes can share. And
// munmap would wait for a reader of userfaultfd.
static bool is_needed_by_others(void)
{
	if (threads_alive() > 1 || threads_find_sharer())
		return true;
	FOR_EACH_MAPPING(mapping, 0, UINT64_MAX)
		if (mapping->flags & MAPPING_ON_DEMAND ||
		    (mapping->flags & MAPPING_SHARED && mapping->protection & PROT_WRITE))
			return true;
	return false;
}

static void unmap_except(struct pages range, const struct pages *kept, size_t count)
{
	if (range.start >= range.end)
		return;
	if (!count) {
		pages_unmap((void *)range.start, range.end - range.start);
		return;
	}
	unmap_except((struct pages){ range.start, MIN(range.end, kept->start) }, kept + 1,
		     count - 1);
	unmap_except((struct pages){ MAX(range.start, kept->end), range.end }, kept + 1, count - 1);
}

void teardown_memory(void)
{
	if (is_needed_by_others())
		return;
	// The kernel writes to the C library's area for restartable sequences.
	uint64_t library = host_library_thread_pointer();
	const struct pages kept[] = {
		pages_around((uint64_t)__executable_start, (uint64_t)_end),
		pages_around((uint64_t)&library - STACK_REACH, (uint64_t)(thread_current() + 1)),
		pages_around((uint64_t)session, (uint64_t)(session + 1)),
		pages_around(library - THREAD_POINTER_REACH, library + THREAD_POINTER_REACH),
	};
	unmap_except((struct pages){ 0, USER_SPACE_END }, kept, COUNT_OF(kept));
}
