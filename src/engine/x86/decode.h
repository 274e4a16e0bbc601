// Tells the translator what it needs to know about an instruction.
//
// Zydis takes hundreds of nanoseconds an instruction. What it says does not depend on displacements
// and immediates, so its answers are kept in a trie over the bytes before those. The commonest
// forms need neither: see common_forms.h.
#pragma once

#include "engine/x86/cpu.h"
#include "engine/x86/effects.h"

#include <stdbool.h>
#include <stddef.h>

#define LONGEST_INSTRUCTION 15
#define CLIENT_REQUEST_SIZE 19

enum instruction_kind {
	INSTRUCTION_PLAIN,
	INSTRUCTION_NOP,
	INSTRUCTION_FINAL,     // Plain, but what follows may be data or newly written code.
	INSTRUCTION_REPEAT,    // rep movs, stos or lods.
	INSTRUCTION_REPEAT_IF, // repe or repne, with cmps or scas.
	INSTRUCTION_VZEROUPPER,
	INSTRUCTION_READ_GS_BASE,
	INSTRUCTION_WRITE_GS_BASE,
	INSTRUCTION_WRITE_FS_BASE,
	INSTRUCTION_BRANCH,	  // jcc.
	INSTRUCTION_SHORT_BRANCH, // loop and jrcxz, which have no 32-bit form.
	INSTRUCTION_JUMP,
	INSTRUCTION_JUMP_INDIRECT,
	INSTRUCTION_CALL,
	INSTRUCTION_CALL_INDIRECT,
	INSTRUCTION_RETURN,
	// The engine carries out the rest.
	INSTRUCTION_XBEGIN,
	INSTRUCTION_SYSCALL,
	INSTRUCTION_INTERRUPT, // int3, int1 and int n.
	INSTRUCTION_IRET,
	INSTRUCTION_CPUID,
	INSTRUCTION_XGETBV, // These two only for --cpu=haswell.
	INSTRUCTION_READ_RANDOM,
	INSTRUCTION_RDTSC, // These two only for --repeatable.
	INSTRUCTION_RDTSCP,
	// Five instructions that together do nothing, and count as one.
	INSTRUCTION_CLIENT_REQUEST,
	INSTRUCTION_UNSUPPORTED,
	INSTRUCTION_INVALID,
	INSTRUCTION_TRUNCATED, // It needs more bytes than there are.
};

enum instruction_trait {
	TRAIT_RIP_RELATIVE = 1 << 0,
	TRAIT_USES_GS = 1 << 1,
	TRAIT_SHORT_ADDRESS = 1 << 2,
	TRAIT_STORES = 1 << 3,
	TRAIT_LOADS_STACK = 1 << 4, // Gives rsp a value that may lie in another frame or stack.
	// Sets every flag that `inc` sets, reads none, and cannot fault.
	TRAIT_KILLS_FLAGS = 1 << 5,
	TRAIT_IGNORES_FLAGS = 1 << 6, // Reads no flag, and cannot fault.
	TRAIT_GATHERS = 1 << 7,
	TRAIT_WHILE_EQUAL = 1 << 8, // repe rather than repne.
	TRAIT_WIDE = 1 << 9,	    // Its operand size is 64 bits.
	TRAIT_LOCKS = 1 << 10,
	TRAIT_MASKS_STATE = 1 << 11, // xsave or xrstor, whose components eax and edx choose.
};

// How much of the vector registers an instruction sees.
enum vector_width {
	WIDTH_NONE,
	WIDTH_SSE, // 128 bits, and the rest is kept.
	WIDTH_128, // From here on, a write clears the rest.
	WIDTH_256,
	WIDTH_512,
	WIDTH_STATE, // xsave, xrstor and their like.
};

// Masks of the two vector registers that translated code borrows.
enum {
	BORROWED_SCRATCH = 1,
	BORROWED_TOTAL = 2
};

struct instruction {
	uint8_t length;
	uint8_t kind;
	uint16_t traits;
	uint16_t gprs, gprs_written; // Masks of the general registers that it uses and changes.
	uint8_t modrm_offset;
	// Of the byte with the X and B bits, plus one; 0 if there is none.
	uint8_t extension_offset;
	uint8_t extension_is_rex;
	uint8_t immediate_size;
	union {
		uint8_t condition;   // Of a branch.
		uint8_t result_size; // Of INSTRUCTION_READ_RANDOM.
	};
	uint8_t vector_width;
	uint8_t vectors_read, vectors_written;
	// The first operand: `base` alone if it is a register.
	uint8_t base, index, scale, displacement_size, segment_prefix;
	bool in_memory;
};

void decode_start(void);

// The result is valid until the next call.
const struct instruction *decode(const uint8_t *bytes, size_t size);
struct effects decode_effects(const struct instruction *decoded); // Of the latest result.

// The signed number of 1, 2 or 4 bytes that ends an instruction; 0 for the size 0.
int32_t decode_trailing_number(const uint8_t *bytes, const struct instruction *instruction,
			       unsigned size);

// For an instruction that uses gs: encodes `lea address, [operand]` and the instruction itself with
// the operand [address + base]. Returns false if it has no such form.
struct encoding {
	uint8_t bytes[LONGEST_INSTRUCTION];
	size_t length;
};
bool decode_without_gs(const uint8_t *bytes, size_t size, enum gpr address, enum gpr base,
		       struct encoding *lea, struct encoding *access);
