// The tree of call stacks, as the engine builds it. It needs no lock.
//
// Two threads that add one stack at the same time may leave a row unused.
#pragma once

#include "channel/call_stacks.h"

extern struct call_stack_layout call_tree_layout;

// Finds or adds the stack that the frame makes on top of `below`, which is CALL_STACK_NONE for a
// root.
uint32_t call_tree_step(uint32_t below, const struct frame *frame);

// Whether the stack that a closed frame had is one that tail calls can reach from `below`. The
// frames of some of those calls may be gone.
bool call_tree_continues(uint32_t below, const struct frame *frame);
