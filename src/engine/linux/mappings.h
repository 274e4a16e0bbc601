// Keeps the table of the program's mappings, and the code cache, in step with the kernel.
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

bool mappings_overlap_engine(struct pages pages);
void mappings_refuse_engine_memory(struct pages pages); // Ends the run if they overlap.
bool mappings_kernel_has(uint64_t start, uint64_t end); // The whole range.

// The rest needs the lock.

// Where the kernel's mapping starts: the first stack is smaller than its entry in the table.
uint64_t mappings_real_start(const struct mapping *mapping);
uint64_t mappings_first_stack_size(void);
uint64_t mappings_total_size(void); // What RLIMIT_AS limits.

void mappings_add(struct mapping mapping);   // In place of what was there, and of its code.
void mappings_drop_code(struct pages pages); // It has changed or gone.

// These surround a call that may remove the pages. Even one that fails may have removed some, so
// the kernel is asked unless they `are_gone`.
void mappings_begin_change(struct pages pages);
void mappings_end_change(struct pages pages, bool are_gone);

// Removes those mappings with the flag that the kernel no longer has.
void mappings_forget_unmapped(struct pages pages, unsigned flag);
