#include "engine/cache/code_watch.h"

#include "engine/cache/cache.h"
#include "engine/cache/saved_code.h"
#include "engine/collector.h"
#include "engine/guest_memory.h"
#include "engine/linux/mapping_table.h"
#include "engine/thread.h"
#include "engine/world.h"
#include "engine/x86/decode.h"
#include "engine/x86/hidden_code.h"
#include "engine/x86/host.h"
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
static bool never_protects;

static bool is_lent(uint64_t page)
{
	for (uint32_t i = 0; i < session->slot_count; i++)
		if (page + PAGE_SIZE > threads[i]->lent_start && page < threads[i]->lent_end)
			return true;
	return false;
}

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
	if (mapping->flags & (MAPPING_STACK | MAPPING_SEALED | MAPPING_CHANGING) ||
	    never_protects || PAGE_WRITES(state) >= MOST_WRITES || is_lent(page) ||
	    SYSCALL(mprotect, page, PAGE_SIZE, PROT_READ | PROT_EXEC) != 0)
		return false;
	map_put(&pages, page, 0, state | PAGE_KNOWN | PAGE_PROTECTED);
	protected_count++;
	return true;
}

// Whether reading the page would wait for one of the program's threads.
static bool is_awaited(uint64_t page, const struct mapping *mapping)
{
	uint8_t residence = 0;
	return mapping->flags & MAPPING_ON_DEMAND &&
	       SYSCALL(mincore, page, PAGE_SIZE, &residence) == 0 && !(residence & 1);
}

bool watch_await_pages(uint64_t start, uint64_t end)
{
	bool all_came = true;
	for (uint64_t page = align_down(start, PAGE_SIZE); page < end; page += PAGE_SIZE) {
		const struct mapping *mapping = mapping_at(page);
		if (!mapping || !is_awaited(page, mapping))
			continue;
		uint8_t byte;
		world_unlock();
		all_came &= guest_read(&byte, MAX(page, start), 1) == 0;
		world_lock();
	}
	return all_came;
}

// Adds what the window can take from the next page. Returns whether the page never changes.
static bool read_from_page(uint64_t address, struct code_window *window)
{
	address += window->size;
	struct mapping *mapping = mapping_at(address);
	if (!mapping || !(mapping->protection & PROT_EXEC))
		return false;
	uint64_t page = align_down(address, PAGE_SIZE);
	window->awaits_page = is_awaited(page, mapping);
	if (window->awaits_page)
		return false;
	window->checked |= !protect(page, mapping);
	mapping->flags |= MAPPING_TRANSLATED;
	size_t size = MIN(CODE_WINDOW_SIZE - window->size, page + PAGE_SIZE - address);
	if (host_read_code(window->bytes + window->size, address, size) == 0)
		window->size += size;
	return !(mapping->protection & PROT_WRITE) && mapping->end > page + PAGE_SIZE;
}

void watch_read_code(uint64_t address, struct code_window *window)
{
	window->size = 0;
	window->checked = window->awaits_page = false;
	bool constant = read_from_page(address, window);
	// The next page of writable memory may well be data: touch it only for a split instruction.
	size_t enough = constant ? CODE_WINDOW_SIZE : CLIENT_REQUEST_SIZE;
	if (window->size && window->size < enough)
		read_from_page(address, window);
	hidden_code_reveal(address, window);
}

bool watch_read_constant(uint64_t address, uint32_t object, uint64_t *value)
{
	struct mapping *mapping = mapping_at(address);
	if (!object || !mapping || address % sizeof(*value) || mapping->protection & PROT_WRITE ||
	    mapping->flags & (MAPPING_SHARED | MAPPING_ON_DEMAND) ||
	    (mapping->reader && mapping->reader != object) ||
	    !saved_code_allows_constant(address, object))
		return false;
	mapping->reader = object;
	if (guest_read(value, address, sizeof(*value)) != 0)
		return false;
	saved_code_note_constant(address, *value);
	return true;
}

static void drop_readers(uint64_t start, uint64_t end)
{
	FOR_EACH_MAPPING(read, start, end) {
		if (!read->reader)
			continue;
		// Rip-relative operands reach no further.
		uint64_t lowest = read->start - MIN(read->start, INT32_MAX),
			 highest = read->end + INT32_MAX;
		FOR_EACH_MAPPING(code, lowest, highest)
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

// Drops the code of the protected pages in the range, and counts so many writes to each.
static void release(uint64_t start, uint64_t end, uint32_t writes)
{
	FOR_EACH_MAPPING(mapping, start, protected_count ? end : start) {
		if (!(mapping->flags & MAPPING_TRANSLATED) || !(mapping->protection & PROT_WRITE))
			continue;
		for (uint64_t page = align_down(MAX(start, mapping->start), PAGE_SIZE);
		     page < MIN(end, mapping->end); page += PAGE_SIZE)
			if (map_get(&pages, page, 0) & PAGE_PROTECTED)
				unprotect(page, mapping, writes);
	}
}

void watch_note_write(uint64_t start, uint64_t end)
{
	release(start, end, MOST_WRITES);
}

void watch_lend(struct thread *thread, uint64_t start, uint64_t end)
{
	release(start, end, 1);
	thread->lent_start = thread->lent_end ? MIN(thread->lent_start, start) : start;
	thread->lent_end = MAX(thread->lent_end, end);
}

void watch_take_back(struct thread *thread)
{
	atomic_store_explicit(&thread->lent_end, 0, memory_order_relaxed);
}

void watch_release_all(void)
{
	release(0, UINT64_MAX, 0);
}

void watch_stop_protecting(void)
{
	never_protects = true;
	watch_release_all();
}

void watch_forget(uint64_t start, uint64_t end)
{
	release(start, end, 0);
	drop_readers(start, end);
}
