// A quicker way for the misses of the default caches with no other option, which is what CI
// services ask for. Their shapes are constants here.
#pragma once

#include "probes/simulation/misses.h"
#include "probes/simulation/simulators.h"

static const struct first_level_shape default_first_level = {
	{ .line_shift = 6, .set_mask = 63, .ways = 8 }, 16383
};
static const struct last_level_shape default_last_level = {
	{ .line_shift = 6, .set_mask = 8191, .ways = 16 }, .tag_shift = 19, .set_size = 64
};

// A lone access has no site, since reading one would miss the host's caches.
union lone_access {
	struct {
		uint32_t size : 7, kind : 2, counter : 22;
	};
	uint32_t bits;
};

_Static_assert(MAX_SIMULATION_COUNTERS <= 1 << 22, "a lone access's counter");

union lone_access lone_access_new(uint32_t fragment, const struct access *access, enum event pair);

bool default_caches_are_alone(void);

// For an access that shares its test with no other.
struct miss_handler default_caches_new_handler(uint32_t fragment, const struct access *access);
callout_function default_caches_simulate_group; // Its record is the first site.
