#include "engine/cache/code_watch.h"

#include "engine/cache/cache.h"
#include "engine/collector.h"
#include "engine/linux/mapping_table.h"
#include "engine/world.h"
#include "engine/x86/decode.h"
#include "engine/x86/trampolines.h"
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
static bool protect(uint64_t page, const struct mapping *mapping)
{
	if (mapping->flags & MAPPING_SHARED)
		return false;
	if (!(mapping->protection & PROT_WRITE))
		return true;
	uint32_t state = map_get(&pages, page, 0);
	if (state & PAGE_PROTECTED)
		return true;
	if (mapping->flags & MAPPING_STACK || PAGE_WRITES(state) >= MOST_WRITES ||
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
	struct mapping *mapping = mapping_at(address);
	if (!mapping || !(mapping->protection & PROT_EXEC))
		return false;
	uint64_t page = align_down(address, PAGE_SIZE);
	window->checked |= !protect(page, mapping);
	mapping->flags |= MAPPING_TRANSLATED;
	size_t size = MIN(CODE_WINDOW_SIZE - window->size, page + PAGE_SIZE - address);
	if (guest_read(window->bytes + window->size, address, size) == 0)
		window->size += size;
	return !(mapping->protection & PROT_WRITE) && mapping->end > page + PAGE_SIZE;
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
	struct mapping *mapping = mapping_at(address);
	if (!object || !mapping || address % sizeof(*value) || mapping->protection & PROT_WRITE ||
	    mapping->flags & MAPPING_SHARED || (mapping->reader && mapping->reader != object))
		return false;
	mapping->reader = object;
	return guest_read(value, address, sizeof(*value)) == 0;
}

static void drop_readers(uint64_t start, uint64_t end)
{
	for (const struct mapping *read = mapping_from(start); read && read->start < end;
	     read = mapping_from(read->end)) {
		// Rip-relative operands reach no further.
		uint64_t lowest = read->start - MIN(read->start, INT32_MAX),
			 highest = read->end + INT32_MAX;
		for (const struct mapping *code = read->reader ? mapping_from(lowest) : NULL;
		     code && code->start < highest; code = mapping_from(code->end))
			if (code->object == read->reader)
				cache_invalidate(code->start, code->end);
	}
}

static bool unprotect(uint64_t page, const struct mapping *mapping, uint32_t writes)
{
	uint32_t state = map_get(&pages, page, 0);
	if (state & PAGE_PROTECTED) {
		INVARIANT(protected_count > 0 && mapping->flags & MAPPING_TRANSLATED);
		cache_invalidate(page, page + PAGE_SIZE);
		map_put(&pages, page, 0,
			PAGE_KNOWN | MIN(PAGE_WRITES(state) + writes, MOST_WRITES));
		protected_count--;
	}
	return SYSCALL(mprotect, page, PAGE_SIZE, mapping->protection | PROT_READ) == 0;
}

bool watch_allow_write(uint64_t address, uint64_t writer)
{
	const struct mapping *mapping = mapping_at(address);
	if (!mapping || !(mapping->protection & PROT_WRITE) ||
	    !(mapping->flags & MAPPING_TRANSLATED))
		return false;
	// Code that writes to its own page would protect it again before the write.
	uint64_t page = align_down(address, PAGE_SIZE);
	bool own_page = writer + LONGEST_INSTRUCTION - page < PAGE_SIZE + LONGEST_INSTRUCTION;
	return unprotect(page, mapping, own_page ? MOST_WRITES : 1);
}

bool watch_protects_any(void)
{
	return protected_count;
}

static bool for_protected_pages(uint64_t start, uint64_t end,
				void (*action)(uint64_t page, const struct mapping *mapping))
{
	bool any = false;
	for (const struct mapping *mapping = mapping_from(start);
	     protected_count && mapping && mapping->start < end;
	     mapping = mapping_from(mapping->end)) {
		if (!(mapping->flags & MAPPING_TRANSLATED) || !(mapping->protection & PROT_WRITE))
			continue;
		for (uint64_t page = align_down(MAX(start, mapping->start), PAGE_SIZE);
		     page < MIN(end, mapping->end); page += PAGE_SIZE) {
			if (map_get(&pages, page, 0) & PAGE_PROTECTED) {
				action(page, mapping);
				any = true;
			}
		}
	}
	return any;
}

static void release_for_good(uint64_t page, const struct mapping *mapping)
{
	unprotect(page, mapping, MOST_WRITES);
}

bool watch_release(uint64_t start, uint64_t end)
{
	return for_protected_pages(start, end, release_for_good);
}

static void release_for_now(uint64_t page, const struct mapping *mapping)
{
	unprotect(page, mapping, 0);
}

void watch_forget(uint64_t start, uint64_t end)
{
	for_protected_pages(start, end, release_for_now);
	drop_readers(start, end);
}

long guest_read(void *to, uint64_t from, size_t size)
{
	return trampoline_copy(to, (const void *)from, size);
}

long guest_write_locked(uint64_t to, const void *from, size_t size)
{
	watch_release(to, to + size);
	return trampoline_copy((void *)to, from, size);
}

long guest_write(uint64_t to, const void *from, size_t size)
{
	long result = trampoline_copy((void *)to, from, size);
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
