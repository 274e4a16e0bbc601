// The events that the event Cycles is the sum of.
#pragma once

#include "profile/profile.h"

#define CYCLE_CAUSES 3

// Whether the event is Cycles, and the profile has them all: executing, waiting and mispredicting.
static inline bool cycles_find_causes(const struct profile *profile, size_t event,
				      size_t causes[CYCLE_CAUSES])
{
	static const char *const names[CYCLE_CAUSES] = { "Executing", "Waiting", "Mispredicting" };
	for (size_t i = 0; i < CYCLE_CAUSES; i++)
		if ((causes[i] = profile_find_event(profile, names[i])) == NO_EVENT)
			return false;
	return event == profile_find_event(profile, "Cycles");
}
