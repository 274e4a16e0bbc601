// --stacks: counts the calls and the cost of each call stack. The probe for arcs calls these beside
// its own work; none does anything without the option.
//
// Each frame names a row of the tree, and closing it adds to that row as it does to its arc. Other
// events than instructions go to the top frame's row, before the top frame changes.
#pragma once

#include "channel/call_stacks.h"
#include "engine/x86/emit.h"

// The offset of the rows' counters in a slot, or 0 without the option. trampolines.S reads it too.
extern int64_t call_stacks_counters;

// The frame is complete, and is about to become the top one.
void call_stacks_emit_frame_opened(struct operand frame, uint32_t context);
void call_stacks_frame_opened(struct slot *slot, struct frame *frame, bool is_new_call);

void call_stacks_emit_frame_closed(struct operand frame); // Uses rcx.
// Before the running totals are changed for it.
void call_stacks_frame_closed(struct slot *slot, const struct frame *frame);

// Books an amount of a rare event for the top frame's stack.
void call_stacks_add_event(struct slot *slot, enum event event, int64_t amount);

// What a running total has just gained goes to this stack, and not to the top frame's.
void call_stacks_redirect(struct slot *slot, uint32_t stack, enum event event, int64_t amount);

void call_stacks_clear_slot(struct slot *slot);

// The way into C while something is simulated, and what it calls there.
extern const char trampoline_charge_events[];
void call_stacks_charge_events(struct slot *slot);
