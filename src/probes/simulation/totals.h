// Keeps the running totals of simulated events, and their share of each arc. The probes for flow
// and for arcs call these beside their own work; none does anything unless something is simulated.
#pragma once

#include "channel/events.h"
#include "channel/slot.h"
#include "engine/x86/emit.h"

#include <stdbool.h>

// A mask with the first event of each pair that the run counts. trampolines.S reads it too.
extern uint32_t totals_pairs;

void totals_start(void);

// A counter for the instruction at the position, of the pair of events that starts with `first`.
uint32_t totals_new_counters(uint32_t fragment, uint32_t position, enum event first);

// Changes r10, r9 if there is a target, and the flags if they are dead.
void totals_emit_edge(uint32_t source, uint32_t position, uint32_t target, bool flags_dead);
// The work that is pending at the position has been done so many more times.
void totals_add_pending(struct slot *slot, uint32_t fragment, uint32_t position, int64_t times);

void totals_emit_frame_opened(void); // The first half of the frame is still in xmm14.
void totals_emit_frame_closed(struct operand frame); // probe_emit_return() must follow.

void totals_frame_opened(struct slot *slot, const struct frame *frame);
void totals_frame_closed(struct slot *slot, const struct frame *frame);

void totals_forget_code(void);
