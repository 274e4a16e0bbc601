// Follows the stack pointer through an inlined call, so that its frame can be made at any position.
#pragma once

#include "engine/cache/cache.h"
#include "engine/x86/decode.h"

// Returns false if the depth after the instruction is not known. A call leaves it as it is.
bool stack_depth_step(struct stack_depth *depth, const struct instruction *instruction,
		      const uint8_t *bytes);

// Whether the instruction is sure to change no depth.
bool stack_depth_is_kept(const struct instruction *instruction);
