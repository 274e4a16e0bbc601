// Samples the heap over the run, at intervals that double when the samples are used up.
//
// Samples are taken just before the heap changes, so a run with one thread always has the same.
#pragma once

#include "channel/slot.h"

// One thread's reckoning of the instructions that all threads have run. A zeroed one is ready.
struct heap_clock {
	int64_t others;	   // As the thread last saw them.
	int64_t next_look; // In its own instructions.
};

void samples_start(void);

// Takes a sample if one is due, and returns the time. The slot is the running thread's counted one.
uint64_t samples_advance(struct heap_clock *clock, const struct slot *slot);
