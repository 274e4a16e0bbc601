// Changes the program's mappings, and keeps the mappings and the code cache in step with them.
#pragma once

#include <stdint.h>

// Takes the lock.
long mappings_syscall(long number, const uint64_t arguments[6]);

// For the loader: as the system calls, with the lock held.
long mappings_map(uint64_t address, uint64_t size, int protection, int flags, int fd,
		  uint64_t offset);
void mappings_set_break(uint64_t start);
void mappings_add_vdso(uint64_t start);
