// Finds the innermost loop around an instruction, from the program's bytes alone.
//
// The answer must not depend on where fragments begin and end, or an instruction would not always
// cost the same. A loop is the path from a backward branch's target to that branch, which passes
// by every other branch that it can.
#pragma once

#include "engine/x86/builder.h"

#define LONGEST_LOOP 1024 // Instructions.

struct loop_step {
	uint64_t address, target; // The second is that of a direct branch.
	uint8_t kind, length;
	struct effects effects;
};

struct loop {
	unsigned count; // 0 if there is none.
	struct loop_step steps[LONGEST_LOOP];
};

// Reads the code around the builder's fragment, which the others then look at.
void loop_read_code(const struct builder *builder);

// The address of the first backward branch that follows, if no branch but a jump is taken; or 0.
uint64_t loop_find_end(uint64_t address);

void loop_trace(uint64_t end, struct loop *loop);
