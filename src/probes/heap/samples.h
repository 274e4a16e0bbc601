// Samples the heap over the run, at intervals that double when the samples are used up.
//
// Samples are taken just before the heap changes, so a run with one thread always has the same.
#pragma once

#include "channel/slot.h"
#include "runtime/memory.h"

// One thread's reckoning of the instructions that all threads have run. A zeroed one is ready.
struct heap_clock {
	int64_t others;	   // As the thread last saw them.
	int64_t next_look; // In its own instructions.
};

void samples_start(void);

// The running total is in a register, but the newest call has noted it.
static inline int64_t samples_instructions_of(const struct slot *slot)
{
	const struct frame *top = (const struct frame *)*(const volatile uint64_t *)&slot->top;
	return slot->cleared + (top < slot_frames(slot) ? slot->total.sum : (int64_t)top->start);
}

// Sets the clock of a thread that has run `own` instructions, and takes a sample if one is due.
void samples_look_at_all_threads(struct heap_clock *clock, int64_t own);

// Returns the time. The slot is the running thread's counted one.
static inline uint64_t samples_advance(struct heap_clock *clock, const struct slot *slot)
{
	int64_t own = samples_instructions_of(slot);
	if (own >= clock->next_look)
		samples_look_at_all_threads(clock, own);
	return MAX(own + clock->others, 0);
}
