// Changes the program's mappings, and keeps their table and the code cache in step with the kernel.
//
// A call that can wait, for a file or for one of the program's threads, is made without the
// engine's lock. The mappings that it may remove are marked meanwhile, so that they can be told
// from those that another thread makes in their place.
#pragma once

#include "engine/linux/mapping_table.h"

// Whole pages. The range is empty if the kernel refuses any call for these arguments.
struct pages {
	uint64_t start, end;
};
struct pages pages_of(uint64_t start, uint64_t size);

// These take the lock. The first returns whether the call is one of those that change mappings.
bool mappings_syscall(long number, const uint64_t arguments[6], long *result);
long mappings_map(uint64_t address, uint64_t size, int protection, int flags, int fd,
		  uint64_t offset);
long mappings_unmap(uint64_t start, uint64_t size);

void mappings_set_break(uint64_t start);
struct pages mappings_heap(void); // What the break covers.
void mappings_add_vdso(uint64_t start);

bool mappings_overlap_engine(struct pages pages);

// Where the kernel's mapping starts: the first stack is smaller than its entry in the table.
uint64_t mappings_real_start(const struct mapping *mapping);
uint64_t mappings_first_stack_size(void);

// With the lock held. Code in the range has changed or gone.
void mappings_drop_code(struct pages pages);
// With the lock held. Removes those mappings with the flag that the kernel no longer has.
void mappings_forget_unmapped(struct pages pages, unsigned flag);
