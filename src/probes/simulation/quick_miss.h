// Generated code for the commonest miss of a default first level: one line that has its entry to
// itself, and is among the four newest of its set in the next level. It takes two thirds of the
// instructions that C and its callout would.
#pragma once

#include "probes/simulation/misses.h"

// An access with a test of its own. It has no site, since reading one would miss the host's caches.
union lone_access {
	struct {
		uint32_t kind : 2, counter : 22, size : 7;
	};
	uint32_t bits;
};

_Static_assert(MAX_SIMULATION_COUNTERS <= 1 << 22, "a lone access's counter");

// Where the code goes on. The record that these get starts with a lone access.
struct miss_stages {
	callout_function *simulate;	     // Nothing has been done.
	const struct last_level *next_level; // It is packed.
	callout_function *search;	     // The first level has its line.
	callout_function
		*finish; // So has the next. If this is NULL, the code counts the miss itself.
	const struct last_level *further_level; // One that `search` may need, or NULL.
};

// Gives the access a counter for the pair of events.
union lone_access lone_access_new(uint32_t fragment, const struct access *access, enum event pair);

// A routine for callout_emit(). One run always has the same stages for a kind of access.
const uint8_t *quick_miss_routine(const struct access *access, const struct miss_stages *stages);
void quick_miss_forget_code(void);
