// Emits code that finds the address of one of the program's memory operands.
#pragma once

#include "engine/x86/effects.h"

// Loads r10 with the operand's address at this displacement. Changes r9, and the flags if the
// operand has a segment or an extra register.
void address_emit(const struct memory_use *use, int64_t displacement);

void address_emit_add_segment(enum segment segment); // To r10.
