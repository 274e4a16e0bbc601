// The events of a counted profile: which the user asked for, their names and their order.
#pragma once

#include "channel/session.h"
#include "profile/profile.h"

// Instructions are always the first event.
#define INSTRUCTIONS 0

// The sum of the three events of --cycles.
#define CYCLES_NAME "Cycles"

struct profile *columns_new_profile(const struct session_settings *settings);

// The profile's event for one of the engine's, or NO_EVENT if it was not asked for.
size_t columns_find(const struct profile *profile, enum event event);

// Turns nanoseconds into the chosen unit, and hundredths into whole cycles. Nothing may be added to
// the profile afterwards.
void columns_round_times(struct profile *profile, const struct session_settings *settings);
