// What the code in the cache is translated for. It changes only while the cache is empty.
#pragma once

#define MEASURE_NOTHING 0 // Instrumentation is off.
#define MEASURE_COUNTS 1
#define MEASURE_SIMULATION 2 // Counts, and simulated caches or branches.
#define MEASURE_TIMELINE 3

#define MODE_HOT_MASK 8 // An offset, for assembly.

#ifndef __ASSEMBLER__
#include "engine/collector.h"

#include <stdbool.h>
#include <stdint.h>

struct mode {
	uint8_t measure; // First, for trampolines.S.
	// Threads take turns. Each counts down its `pauses_left` at the instruction for spinning,
	// and its `points_left` at the branches without which no code runs for long.
	bool polls;
	// A call site is hot when its count has none of these bits. UINT64_MAX if none ever is.
	uint64_t hot_mask;
};

extern struct mode mode;

void mode_set_instrumented(bool is_instrumented);
void mode_start_polling(void); // With the lock held. It flushes the cache the first time.

static inline bool mode_simulates(void)
{
	return mode.measure == MEASURE_SIMULATION;
}

static inline bool mode_counts(void)
{
	return mode.measure == MEASURE_COUNTS || mode_simulates();
}

static inline bool mode_inlines(void)
{
	return mode.hot_mask != UINT64_MAX;
}

// Every call then has a frame, and the probes must see each change of the top frame.
static inline bool mode_keeps_stacks(void)
{
	return session->settings.most_stacks;
}

static inline bool mode_traces(void)
{
	return mode.measure == MEASURE_TIMELINE;
}
#endif
