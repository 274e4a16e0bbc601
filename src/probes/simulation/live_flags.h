// Finds where a fragment's flags are live, so that a test must not change them.
//
// Flags count as dead even across an instruction that can fault, so a handler may see them as a
// test has left them.
#pragma once

#include "engine/x86/builder.h"

// Before the instruction at the address, for code of the object that leads there.
bool live_flags_at(uint64_t address, uint32_t object);

// Fills in one answer before each step, and one for the end.
void live_flags_find(const struct builder *builder, bool *are_live);
