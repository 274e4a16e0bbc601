// The x86-64 instructions of one ELF file, at link-time addresses.
//
// The bytes from one function's start to the next are decoded when one of them is first asked for.
// PLT stubs are not the file's code: no source line is theirs, and no compiler could inline them.
#pragma once

#include "symbols/image.h"

enum code_kind {
	CODE_OUTSIDE, // Not in the file's code.
	CODE_BETWEEN, // In it, but no instruction starts there.
	CODE_PLAIN,
	CODE_CONDITIONAL_JUMP,
	CODE_JUMP,
	CODE_INDIRECT_JUMP,
	CODE_CALL,
	CODE_INDIRECT_CALL,
	CODE_RETURN,
};

// One byte, as there is one for each byte of code.
struct code_mark {
	uint8_t kind : 4;
	uint8_t length : 4; // 0 unless an instruction starts there.
};

struct code_section {
	uint64_t start, size;
	const uint8_t *bytes;
	struct code_mark *marks; // Zero until they are decoded.
};

struct code {
	const struct functions *functions;
	ARRAY_OF(struct code_section) sections; // In order.
};

void code_open(const struct image *image, struct code *out);
void code_close(struct code *code);

struct code_mark code_at(struct code *code, uint64_t address);

// The first instruction at or after the address, or UINT64_MAX.
uint64_t code_next(struct code *code, uint64_t address);

// The call whose return address this is, or 0.
uint64_t code_call_before(struct code *code, uint64_t address);

// Where the jump or call at the address leads, or 0 if the instruction does not say.
uint64_t code_target(struct code *code, uint64_t address);

// Whether control can get from one instruction to a later one with no branch taken.
bool code_runs_straight(struct code *code, uint64_t first, uint64_t last);
