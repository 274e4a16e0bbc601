// Simulates the accesses that translated code could not show to be hits, and counts their misses.
#pragma once

#include "probes/simulation/callout.h"
#include "probes/simulation/last_level.h"
#include "probes/simulation/sites.h"

// What a failed test calls, with the address of its group's first access.
struct miss_handler {
	const uint8_t *routine; // For callout_emit().
	uint64_t record;
};

// Gives the group its counters.
struct miss_handler misses_new_handler(uint32_t fragment, const struct access *group);
void misses_forget_code(void);

// These need no lock. The first takes an access through the caches, and the second counts that.
enum reach misses_simulate(struct slot *slot, const struct access_site *site, uint64_t address,
			   unsigned size);
void misses_book(struct slot *slot, const struct access_site *site, enum reach reach);
