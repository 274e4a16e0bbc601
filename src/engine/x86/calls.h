// The code that opens and closes frames on the shadow stack.
//
// A call stays a real call and a return a real return, so that the processor predicts them. The
// program's stack holds the program's own return address all the same: the callee's prologue puts
// it there, and the landing puts it back.
#pragma once

#include "engine/x86/emit.h"

#include <stdbool.h>
#include <stdint.h>

// The ways into a prologue. All have the arc's call record in xmm14.
enum prologue_entry {
	PROLOGUE_CALL,
	PROLOGUE_SPILLED_CALL,	// The program's rcx is in spill cell 0.
	PROLOGUE_UNTESTED_CALL, // The function is known to be at the prologue's recursion level.
	PROLOGUE_FRAME,		// The same, and the stack has the program's return address.
	PROLOGUE_ENTRY_COUNT
};

// 1 while the function has no activation in the thread.
struct operand calls_idle_flag(uint32_t context);
// Sets the flags of an inlined call and of those around it.
void calls_emit_marks(uint32_t inlined, bool is_idle);

void calls_emit_prologue(uint32_t fragment, uint32_t context);
const uint8_t *calls_prologue_entry(uint32_t fragment, enum prologue_entry entry);

// Goes to the fragment's prologue, or to that of the other recursion level.
void calls_emit_tail_call(uint32_t fragment, bool is_spilled);

void calls_emit_load_record(uint32_t arc);
void calls_emit_landing(void);

// The return at the exit's position. An untrusted one compares the whole stack pointer.
void calls_emit_return(uint32_t exit, uint32_t context, bool trusted);
