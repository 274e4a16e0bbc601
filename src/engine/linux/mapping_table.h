// The program's mappings, as it believes them to be. The engine's lock guards them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum mapping_flag {
	MAPPING_SHARED = 1 << 0, // It can change with no write through this mapping.
	MAPPING_STACK = 1 << 1,
	MAPPING_FIRST_STACK = 1 << 2, // All that the first thread's stack could grow into.
	MAPPING_SEGMENT = 1 << 3,     // Of System V shared memory.
	MAPPING_TRANSLATED = 1 << 4,  // Code from it may be in the cache.
	MAPPING_WAS_WRITABLE = 1 << 5,
	MAPPING_SEALED = 1 << 6,      // Its protection can never change.
	MAPPING_CHANGING = 1 << 7,    // A system call that may remove it is under way.
	MAPPING_ON_DEMAND = 1 << 8,   // The program supplies its pages, through userfaultfd.
	MAPPING_FORK_ADVICE = 1 << 9, // A forked child may find it cleared, or gone.
};

struct mapping {
	uint64_t start, end;
	uint32_t object;
	uint32_t reader; // An object whose translations take this mapping's contents as constant.
	uint8_t protection;
	uint16_t flags;
};

// In bytes, without the first stack. Data is what RLIMIT_DATA limits: private, writable memory.
struct mapping_totals {
	uint64_t all, data;
};

// The first mapping that ends above the address, or NULL. Valid until the mappings change.
struct mapping *mapping_from(uint64_t address);
struct mapping *mapping_at(uint64_t address);

// Visits the mappings that overlap a range. The body may change their flags, but not the table.
#define FOR_EACH_MAPPING(each, low, high)                                         \
	for (struct mapping * (each) = (low) < (high) ? mapping_from(low) : NULL; \
	     (each) && (each)->start < (high); (each) = mapping_from((each)->end))

void mapping_table_add(struct mapping mapping); // Replaces what was there.
void mapping_table_remove(uint64_t start, uint64_t end);
void mapping_table_protect(uint64_t start, uint64_t end, int protection);
void mapping_table_mark(uint64_t start, uint64_t end, unsigned flags);

struct mapping_totals mapping_table_totals(void);
uint64_t mapping_table_peak(void); // The most that all mappings have ever covered.
struct mapping_totals mapping_table_totals_within(uint64_t start, uint64_t end);
struct mapping_totals mapping_totals_of(const struct mapping *mapping);

// False if no memory in the range was ever writable and executable at once. Needs no lock.
bool mapping_table_may_hold_writable_code(uint64_t start, uint64_t end);

// Suggests a free address: the same one in every run, as long as the program's requests are.
uint64_t mapping_table_suggest(uint64_t size, bool near_cache);
