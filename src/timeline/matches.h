// Finds the calls of a set of functions. Each query reads only the stretches that have some.
//
// `is_sought` has a flag for each function of the catalog.
#pragma once

#include "timeline/timeline.h"

// Adds the track's calls that have a duration, which are those that matches_find_next() gives.
struct error *matches_count(const struct timeline *timeline, uint32_t track, const bool *is_sought,
			    uint64_t *count);

// Cuts the window into equal columns, and sets the flag of each in which such a call is open.
// A column next to one of those may get a flag too, which saves most of the decoding.
struct error *matches_mark(const struct timeline *timeline, uint32_t track, const bool *is_sought,
			   struct window window, uint32_t columns, bool *is_marked);

// Calls are in the order of their ends, tracks and starts. Replaces `nearest` if the track has a
// call between it and `from`. A `nearest` whose function is 0 is infinitely far.
struct error *matches_find_next(const struct timeline *timeline, uint32_t track,
				const bool *is_sought, const struct timed_call *from,
				bool is_backward, struct timed_call *nearest);
