// A quicker way for the misses of the default caches with no other option, which is what CI
// services ask for. Their shapes are constants here.
#pragma once

#include "probes/simulation/misses.h"

bool default_caches_are_alone(void);

// For an access that shares its test with no other.
struct miss_handler default_caches_new_handler(uint32_t fragment, const struct access *access);
callout_function default_caches_simulate_group; // Its record is the first site.
