// What the other probes need from the probe for flow.
#pragma once

#include "channel/slot.h"
#include "channel/tables.h"
#include "engine/x86/emit.h"

uint32_t flow_new_counter(struct edge edge);
int32_t flow_counter_offset(uint32_t counter); // In the slot.

// Emits code that adds the vector register to a pair of numbers.
void flow_emit_accumulate(unsigned vector, struct operand cell);

// The counter for what the edge describes, which is made when it is first asked for.
struct counter *flow_counter(struct slot *slot, struct edge edge);

// Emits code that adds one to a new counter for the edge.
void flow_emit_count(struct edge edge);

// Books departures from a position that no translated edge counts. A negative number is an arrival.
void flow_count_departures(struct slot *slot, uint32_t fragment, uint32_t position, int64_t times);

// Zeroes a table of a slot, which starts at a page.
void flow_clear(void *start, size_t size);
