// Decodes the integer instructions and vector moves that make up nearly all compiled code.
//
// A short process runs most of its code once, so even one call of Zydis for each form would be a
// tenth of its time. tests/unit/test_decoder.c compares every form here with Zydis.
#pragma once

#include "engine/x86/decode.h"

// Returns false if the instruction is of another form. Reads up to LONGEST_INSTRUCTION bytes.
bool decode_common_form(const uint8_t *bytes, struct instruction *out);
