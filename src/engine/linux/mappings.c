#include "engine/linux/mappings.h"

#include "engine/cache/cache.h"
#include "engine/cache/code_watch.h"
#include "engine/cache/saved_code.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <sys/mman.h>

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

void mappings_refuse_engine_memory(struct pages pages)
{
	if (mappings_overlap_engine(pages))
		fail("the program claims the addresses 0x%lx to 0x%lx, where the translator is",
		     pages.start, pages.end);
}

bool mappings_kernel_has(uint64_t start, uint64_t end)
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
		if (mappings_kernel_has(middle, mapping->end))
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

uint64_t mappings_total_size(void)
{
	return mapping_table_totals().all + mappings_first_stack_size();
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
		if (mapping->flags & flag &&
		    (are_gone || !(mapping->flags & MAPPING_FIRST_STACK ||
				   mappings_kernel_has(own.start, own.end)))) {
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

void mappings_begin_change(struct pages pages)
{
	mappings_drop_code(pages);
	mapping_table_mark(pages.start, pages.end, MAPPING_CHANGING);
}

void mappings_end_change(struct pages pages, bool are_gone)
{
	remove_marked(pages, MAPPING_CHANGING, are_gone);
	FOR_EACH_MAPPING(mapping, pages.start, pages.end)
		mapping->flags &= ~MAPPING_CHANGING;
}

void mappings_add(struct mapping mapping)
{
	INVARIANT(mapping.start < mapping.end && (mapping.start | mapping.end) % PAGE_SIZE == 0);
	mappings_drop_code((struct pages){ mapping.start, mapping.end });
	mapping_table_add(mapping);
	saved_code_note_mapping(mapping.start, mapping.end);
}
