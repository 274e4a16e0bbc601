// What a miss of the first level costs: where its line comes from, whether the prefetcher has asked
// for it already, and how many other misses are under way beside it.
#pragma once

#include "probes/simulation/misses.h"

#define WATCHED_PAGES 64
#define WATCHED_LOADS 1024

// A thread's recent misses. A zeroed one has had none.
struct miss_history {
	uint64_t pages[WATCHED_PAGES]; // The latest line, by a hash of its page.
	// By a hash of the instruction's address.
	struct watched_load {
		uint64_t line;
		int64_t stride;
		uint64_t times[3]; // Of its latest line from each source, in branches.
	} loads[WATCHED_LOADS];
};

struct simulators;

void waiting_start(void); // Again whenever instrumentation starts.

// Takes a miss through the further levels, and returns its time in hundredths of a cycle. Needs no
// lock.
uint32_t waiting_simulate(struct simulators *simulators, const struct access_site *site,
			  uint64_t address, unsigned size);

// For an access that has a test of its own, when no other simulator wants its misses.
struct miss_handler waiting_new_handler(uint32_t fragment, const struct access *access);
