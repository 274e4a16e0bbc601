// What the probe for arcs needs from the probe for flow.
#pragma once

#include "channel/slot.h"

// Books departures from a position that no translated edge counts. A negative number is an arrival.
void flow_count_departures(struct slot *slot, uint32_t fragment, uint32_t position, int64_t times);
