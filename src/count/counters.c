#include "count/counters.h"

#include "base/memory.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>

#define PAGE_SIZE 4096

// Reading a page of shared memory allocates it, and most threads touch few of their counters. A
// page that is not resident was never touched, unless some System V memory is in swap.
static void find_touched_pages(const struct counter *counters, size_t pages, unsigned char *touched)
{
	struct shm_info segments;
	if (mincore((void *)counters, pages * PAGE_SIZE, touched) != 0 ||
	    shmctl(0, SHM_INFO, (struct shmid_ds *)&segments) < 0 || segments.shm_swp)
		memset(touched, 1, pages);
}

static void add_page(struct counter *sums, const struct counter *counters)
{
	for (size_t i = 0; i < PAGE_SIZE / sizeof(*sums); i++) {
		sums[i].sum += counters[i].sum;
		sums[i].count += counters[i].count;
	}
}

struct counter *counters_sum(const struct slot_set *set, int64_t offset, size_t count)
{
	const size_t per_page = PAGE_SIZE / sizeof(struct counter),
		     pages = (count + per_page - 1) / per_page;
	struct counter *sums = allocate(pages * per_page, sizeof(*sums));
	CLEANUP(free_memory) unsigned char *touched = allocate(pages, 1);
	for (size_t slot = 0; slot < set->count; slot++) {
		const struct counter *counters = slot_part(set->slots[slot], offset);
		find_touched_pages(counters, pages, touched);
		for (size_t page = 0; page < pages; page++) {
			size_t first = page * per_page;
			if (!(touched[page] & 1))
				continue;
			// Reading a new page before writing it would fault twice.
			if (slot == 0)
				memcpy(sums + first, counters + first, PAGE_SIZE);
			else
				add_page(sums + first, counters + first);
		}
	}
	return sums;
}
