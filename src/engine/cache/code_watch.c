#include "engine/cache/code_watch.h"

#include "engine/cache/cache.h"
#include "engine/x86/decode.h"
#include "engine/x86/trampolines.h"
#include "engine/linux/mapping_table.h"
#include "engine/world.h"
#include "runtime/map.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <sys/mman.h>

// A page's state: these, over the number of writes that it has refused.
#define PAGE_KNOWN (1u << 31)
#define PAGE_PROTECTED (1u << 30)
#define PAGE_WRITES(state) ((state)&0xffff)
#define MOST_WRITES 8

static struct map pages;
static _Atomic uint32_t protected_count;

// Returns whether changes to the page will be noticed.
static bool protect(uint64_t page, const struct region *region)
{
	if (region->flags & REGION_SHARED)
		return false;
	if (!(region->protection & PROT_WRITE))
		return true;
	uint32_t state = map_get(&pages, page, 0);
	if (state & PAGE_PROTECTED)
		return true;
	if (region->flags & REGION_STACK || PAGE_WRITES(state) >= MOST_WRITES ||
	    SYSCALL(mprotect, page, PAGE_SIZE, PROT_READ | PROT_EXEC) != 0)
		return false;
	map_put(&pages, page, 0, state | PAGE_KNOWN | PAGE_PROTECTED);
	protected_count++;
	return true;
}

// Adds what the window can take from the next page. Returns whether the page never changes.
static bool read_from_page(uint64_t address, struct code_window *window)
{
	address += window->size;
	struct region *region = region_at(address);
	if (!region || !(region->protection & PROT_EXEC))
		return false;
	uint64_t page = align_down(address, PAGE_SIZE);
	window->checked |= !protect(page, region);
	region->flags |= REGION_TRANSLATED;
	size_t size = MIN(CODE_WINDOW_SIZE - window->size, page + PAGE_SIZE - address);
	if (guest_read(window->bytes + window->size, address, size) == 0)
		window->size += size;
	return !(region->protection & PROT_WRITE) && region->end > page + PAGE_SIZE;
}

void watch_read_code(uint64_t address, struct code_window *window)
{
	window->size = 0;
	window->checked = false;
	bool constant = read_from_page(address, window);
	// The next page of writable memory may well be data: touch it only for a split instruction.
	size_t enough = constant ? CODE_WINDOW_SIZE : CLIENT_REQUEST_SIZE;
	if (window->size && window->size < enough)
		read_from_page(address, window);
}

bool watch_read_constant(uint64_t address, uint32_t object, uint64_t *value)
{
	struct region *region = region_at(address);
	if (!object || !region || address % sizeof(*value) || region->protection & PROT_WRITE ||
	    region->flags & REGION_SHARED || (region->reader && region->reader != object))
		return false;
	region->reader = object;
	return guest_read(value, address, sizeof(*value)) == 0;
}

static void drop_readers(uint64_t start, uint64_t end)
{
	for (const struct region *read = region_from(start); read && read->start < end;
	     read = region_from(read->end)) {
		// Rip-relative operands reach no further.
		uint64_t lowest = read->start - MIN(read->start, INT32_MAX),
			 highest = read->end + INT32_MAX;
		for (const struct region *code = read->reader ? region_from(lowest) : NULL;
		     code && code->start < highest; code = region_from(code->end))
			if (code->object == read->reader)
				cache_invalidate(code->start, code->end);
	}
}

static bool unprotect(uint64_t page, const struct region *region, uint32_t writes)
{
	uint32_t state = map_get(&pages, page, 0);
	if (state & PAGE_PROTECTED) {
		cache_invalidate(page, page + PAGE_SIZE);
		map_put(&pages, page, 0,
			PAGE_KNOWN | MIN(PAGE_WRITES(state) + writes, MOST_WRITES));
		protected_count--;
	}
	return SYSCALL(mprotect, page, PAGE_SIZE, region->protection | PROT_READ) == 0;
}

bool watch_allow_write(uint64_t address, uint64_t writer)
{
	const struct region *region = region_at(address);
	if (!region || !(region->protection & PROT_WRITE) || !(region->flags & REGION_TRANSLATED))
		return false;
	// Code that writes to its own page would protect it again before the write.
	uint64_t page = align_down(address, PAGE_SIZE);
	bool own_page = writer + LONGEST_INSTRUCTION - page < PAGE_SIZE + LONGEST_INSTRUCTION;
	return unprotect(page, region, own_page ? MOST_WRITES : 1);
}

bool watch_protects_any(void)
{
	return protected_count;
}

static bool for_protected_pages(uint64_t start, uint64_t end,
				void (*action)(uint64_t page, const struct region *region))
{
	bool any = false;
	for (const struct region *region = region_from(start);
	     protected_count && region && region->start < end; region = region_from(region->end)) {
		if (!(region->flags & REGION_TRANSLATED) || !(region->protection & PROT_WRITE))
			continue;
		for (uint64_t page = align_down(MAX(start, region->start), PAGE_SIZE);
		     page < MIN(end, region->end); page += PAGE_SIZE) {
			if (map_get(&pages, page, 0) & PAGE_PROTECTED) {
				action(page, region);
				any = true;
			}
		}
	}
	return any;
}

static void release_for_good(uint64_t page, const struct region *region)
{
	unprotect(page, region, MOST_WRITES);
}

bool watch_release(uint64_t start, uint64_t end)
{
	return for_protected_pages(start, end, release_for_good);
}

static void release_for_now(uint64_t page, const struct region *region)
{
	unprotect(page, region, 0);
}

void watch_forget(uint64_t start, uint64_t end)
{
	for_protected_pages(start, end, release_for_now);
	drop_readers(start, end);
}

long guest_read(void *to, uint64_t from, size_t size)
{
	return glue_copy(to, (const void *)from, size);
}

long guest_write_locked(uint64_t to, const void *from, size_t size)
{
	watch_release(to, to + size);
	return glue_copy((void *)to, from, size);
}

long guest_write(uint64_t to, const void *from, size_t size)
{
	long result = glue_copy((void *)to, from, size);
	if (result && watch_protects_any()) {
		world_lock();
		result = guest_write_locked(to, from, size);
		world_unlock();
	}
	return result;
}

long guest_read_string(char *to, uint64_t from, size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t step = MIN(size - done, 256 - (from + done) % 256);
		if (guest_read(to + done, from + done, step))
			return -EFAULT;
		for (size_t end = done + step; done < end; done++)
			if (!to[done])
				return (long)done;
	}
	return -ENAMETOOLONG;
}
