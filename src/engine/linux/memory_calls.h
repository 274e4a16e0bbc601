// The calls that add and remove the program's mappings: mmap, munmap, mremap, brk, shmat and shmdt.
#pragma once

#include "engine/linux/mappings.h"

// These take the lock. The first returns whether it has made the call.
bool memory_calls_syscall(long number, const uint64_t arguments[6], long *result);
long memory_calls_map(uint64_t address, uint64_t size, int protection, int flags, int fd,
		      uint64_t offset);
long memory_calls_unmap(uint64_t start, uint64_t size);

void memory_calls_set_break(uint64_t start);
struct pages memory_calls_heap(void); // What the break covers.
