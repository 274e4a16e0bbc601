// Sums a trace into a profile, with a part for each thread.
#pragma once

#include "profile/profile.h"
#include "timeline/timeline.h"

// Whether the event is running, blocked or preempted: one of the *shares* that add up to ns.
bool timeline_is_share(const char *event);

// Whether the profile's event is ns, or one of its shares.
bool timeline_is_time(const struct profile *profile, size_t event);

// Gives the profile those events, which timeline_to_profile() then fills in. Returns false if the
// trace has no context switches, and so cannot tell them apart.
bool timeline_add_shares(const struct catalog *catalog, struct profile *profile);

// Adds stacks, timings, lost events and notes. `track` may be ALL_TRACKS. With `subtract_hooks`,
// the measured cost of recording is taken out of costs, though not out of durations.
struct error *timeline_to_profile(const struct timeline *timeline, uint32_t track,
				  struct window window, bool subtract_hooks,
				  struct profile *profile);

// The profile's number for one of the catalog's functions, which is added if it is new.
uint32_t timeline_function_in_profile(const struct catalog *catalog, uint32_t number,
				      struct profile *profile);

// Only the notes on how the trace was recorded, and what it lacks.
void timeline_add_notes(const struct catalog *catalog, struct profile *profile);
