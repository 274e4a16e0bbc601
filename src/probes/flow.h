// What the other probes need from the probe for flow.
#pragma once

#include "channel/slot.h"
#include "channel/tables.h"

// The counter for what the edge describes, which is made when it is first asked for.
struct counter *flow_counter(struct slot *slot, struct edge edge);

// Emits code that adds one to a new counter for the edge.
void flow_emit_count(struct edge edge);

// Books departures from a position that no translated edge counts. A negative number is an arrival.
void flow_count_departures(struct slot *slot, uint32_t fragment, uint32_t position, int64_t times);
