// Lets translated code find the row of a call in the tree of call stacks.
#pragma once

#include "channel/call_stacks.h"
#include "engine/x86/emit.h"

// Follows probe_emit_frame_sought(). The frame is complete but for its row, and is not yet the top.
void known_calls_emit_check(struct operand frame, uint32_t context);

// The check's way into C, and what it calls there.
extern const char trampoline_learn_call[];
void known_calls_learn(struct slot *slot, uint32_t context);

void known_calls_forget_arcs(struct slot *slot);
