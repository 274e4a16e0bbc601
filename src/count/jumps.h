// --collect-jumps: turns the counters of jumps into a profile's jumps.
#pragma once

#include "count/attribute.h"

void jumps_add_to_profile(struct attributor *attributor, const struct session *session,
			  const struct tally *tally);
