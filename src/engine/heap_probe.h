// What the engine tells the probe for --heap. None does anything without the option.
#pragma once

#include <stdint.h>

struct thread;

// At the start, and again in a forked child, whose inherited blocks stay its parent's.
void probe_start_heap(struct thread *first);

void probe_heap_thread_ends(const struct thread *thread); // The lock is held.

// The collector has taken the counts of the slot, or of ALL_SLOTS, and the world is stopped.
void probe_clear_heap_counts(uint32_t slot);
