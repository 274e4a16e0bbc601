// The default caches, whose shapes are constants here, and a quicker way for their misses when no
// other option wants those. CI services ask for just that.
#pragma once

#include "probes/simulation/quick_miss.h"
#include "probes/simulation/simulators.h"

static const struct first_level_shape default_first_level = {
	{ .line_shift = 6, .set_mask = 63, .ways = 8 }, 16383
};

// Takes the access through its first level, and returns whether it missed.
static inline __attribute__((always_inline)) bool
default_caches_access(struct slot *slot, union lone_access access, uint64_t address)
{
	struct simulators *simulators = slot_simulators(slot);
	return first_level_access(access.kind == ACCESS_FETCH ? &simulators->instructions
							      : &simulators->data,
				  &default_first_level, address, access.size, &slot->clock);
}

bool default_caches_are_alone(void);

// For an access that shares its test with no other.
struct miss_handler default_caches_new_handler(uint32_t fragment, const struct access *access);
callout_function default_caches_simulate_group; // Its record is the first site.
