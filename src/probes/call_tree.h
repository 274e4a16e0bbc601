// The tree of call stacks, as the engine builds it. It needs no lock.
//
// Two threads that add one stack at the same time may leave a row unused.
#pragma once

#include "channel/call_stacks.h"

extern struct call_stack_layout call_tree_layout;

// Finds or adds the row for a call on top of `below`, which is CALL_STACK_NONE for a root. The call
// has only its context, its entry and its site.
uint32_t call_tree_step(uint32_t below, struct call_stack call);

// The same for a frame that is opened again, and whose row was `earlier`. A tail call keeps its
// stack, although the frames of earlier ones in its chain may be gone.
uint32_t call_tree_step_again(uint32_t below, struct call_stack call, uint32_t earlier);
