// Code that closes a known run of frames, for a longjmp that keeps leaving the same calls.
#pragma once

#include "channel/slot.h"

#define MOST_FRAMES_UNWOUND 16

// For the body of a thunk, with rcx spilled. If the top frames have the arcs of these, and the
// lowest has its return address just under the stack pointer, the code closes them and runs on.
// Otherwise it goes to the next thunk.
void unwinding_emit(const uint8_t *thunk, const struct frame *frames, size_t count);
