// A thunk tests for one target of an indirect branch, and passes any other on to the next thunk. It
// is entered with the target in the scratch register, and with the program's rcx spilled.
#pragma once

#include <stdint.h>

// Returns the thunk. The code after it goes on to the target, and must call thunk_emit_end() or
// enter a prologue for a spilled call. Disabled thunks drop out of the chain that starts at `next`.
const uint8_t *thunk_emit(uint64_t target, const void *next);
void thunk_emit_jump_to_next(const uint8_t *thunk); // For a further test that fails.
void thunk_emit_end(void);

void thunk_disable(const uint8_t *thunk);
