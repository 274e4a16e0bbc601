// The code that opens and closes frames on the shadow stack.
//
// A call stays a real call and a return a real return, so that the processor predicts them. The
// program's stack holds the program's own return address all the same: the callee's prologue puts
// it there, and the landing puts it back.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The ways into a prologue. All have the arc's call record in xmm14, and all but the first have the
// program's rcx in spill cell 0.
enum prologue_entry {
	PROLOGUE_CALL,
	PROLOGUE_SPILLED_CALL,
	PROLOGUE_TAIL_CALL,
	PROLOGUE_LEVEL_KNOWN, // From the prologue of the function's other recursion level.
};

void calls_emit_prologue(uint32_t fragment, uint32_t context);
const uint8_t *calls_prologue_entry(uint32_t fragment, enum prologue_entry entry);

void calls_emit_load_record(uint32_t arc);
void calls_emit_landing(void);

// The return at the exit's position. An untrusted one compares the whole stack pointer.
void calls_emit_return(uint32_t exit, uint32_t context, bool trusted);
