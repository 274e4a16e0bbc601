// --stacks: counts the calls and the cost of each call stack. The probe for arcs calls these beside
// its own work; none does anything without the option.
//
// Each frame names its stack. Before the top frame changes, its stack is charged what the running
// totals have gained since the last change.
#pragma once

#include "channel/call_stacks.h"
#include "engine/x86/emit.h"

// The frame is complete, and is about to become the top one.
void call_stacks_emit_frame_opened(struct operand frame);
void call_stacks_frame_opened(struct slot *slot, struct frame *frame, bool is_new_call);

// Before the running totals are changed for it.
void call_stacks_frame_closed(struct slot *slot, const struct frame *frame);

// Books an amount of a rare event for the top frame's stack.
void call_stacks_add_event(struct slot *slot, enum event event, int64_t amount);

void call_stacks_clear_slot(struct slot *slot);

// Translated code calls these through trampolines, with the running total in the slot. The first
// two are about the frame above the top one.
void call_stacks_find(struct slot *slot);
void call_stacks_enter(struct slot *slot);
void call_stacks_leave(struct slot *slot);
extern const char trampoline_find_stack[], trampoline_enter_stack[], trampoline_leave_stack[];
