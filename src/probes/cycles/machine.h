// The machine that --cycles models; docs/cycles.md explains it. Times are in hundredths of a cycle.
#pragma once

#include "channel/simulation.h"

#define MACHINE_LINE_SHIFT 6
#define MACHINE_SECOND_LEVEL ((struct cache_geometry){ 1 << 20, 8, 64 })
#define MACHINE_THIRD_LEVEL ((struct cache_geometry){ 8 << 20, 16, 64 })

#define SIMPLE_INSTRUCTION_TIME 25
#define TRANSFER_TIME 100      // A jump, a call or a return.
#define SYSTEM_CALL_TIME 15000 // Without the kernel's part.
#define LOAD_TIME 400
#define VECTOR_LOAD_TIME 700
#define MISPREDICTION_TIME 1600

// How far the processor runs ahead of a miss, and how many misses can be under way.
#define WINDOW_INSTRUCTIONS 320
#define MOST_OVERLAPPING_MISSES 8
#define INSTRUCTIONS_PER_BRANCH 6 // Where no loop says otherwise.

// The prefetcher follows steps of so many lines within a page, and strides of so many.
#define LONGEST_STEP 2
#define LONGEST_STRIDE 32

// Where a line can come from, and how much longer than from the first level that takes.
struct line_source {
	uint32_t latency;
	uint32_t exposed_latency; // What is left of it when other work can go on meanwhile.
	uint32_t streaming_time;  // For a line that was prefetched.
};

static const struct line_source line_sources[] = {
	{ 1000, 500, 100 },    // The second level.
	{ 12000, 10000, 400 }, // The third.
	{ 50000, 30000, 900 }, // Memory.
};
