// What translated code calls for --heap, through trampolines and without the engine's lock.
#pragma once

#include <stdint.h>

struct thread;

// The program's stack pointer is in the slot's first saved cell.
void heap_enter(struct thread *thread, uint16_t rule, const uint64_t *arguments);

// A return is made with the stack pointer that the slot awaits.
void heap_return(struct thread *thread, uint64_t result);

extern const char trampoline_enter_allocator[];
