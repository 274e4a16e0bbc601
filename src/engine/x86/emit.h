// Writes x86-64 instructions at the end of the code cache.
//
// The translator needs few forms, and needs them millions of times, so it encodes them itself.
// Room is checked once before each piece of work: see cache_is_nearly_full(). A distance that does
// not fit its field, or code that outgrows the room reserved for it, ends the run with an error.
#pragma once

#include "engine/x86/cpu.h"

#include <stdbool.h>
#include <stddef.h>

#define JUMP_OPCODE 0xe9
#define JUMP_SIZE 5

// Where the next instruction goes. The engine's lock guards it.
extern uint8_t *emit_cursor;

// Code that goes somewhere else than the cursor, which comes back afterwards.
struct aside {
	uint8_t *start, *limit, *resume;
};

struct aside emit_begin_aside(uint8_t *start, size_t size);
void emit_end_aside(struct aside aside);

struct operand {
	int64_t displacement;	    // The whole address, if it is rip-relative.
	uint8_t base, index, scale; // The scale is a shift.
	uint8_t segment_prefix;
	bool is_register, rip_relative, short_address;
};

// A general or a vector register.
static inline struct operand in_register(unsigned number)
{
	return (struct operand){ .base = number, .index = NO_GPR, .is_register = true };
}

static inline struct operand at_base(enum gpr base, int32_t displacement)
{
	return (struct operand){ .displacement = displacement, .base = base, .index = NO_GPR };
}

static inline struct operand displaced(struct operand operand, int32_t distance)
{
	operand.displacement += distance;
	return operand;
}

static inline struct operand in_slot_at(enum gpr base, int32_t offset)
{
	struct operand operand = at_base(base, offset);
	operand.segment_prefix = 0x65;
	return operand;
}

static inline struct operand in_slot(int32_t offset)
{
	return in_slot_at(NO_GPR, offset);
}

// The address is within 2 GiB of the code cache.
static inline struct operand at_address(uint64_t address)
{
	struct operand operand = at_base(NO_GPR, 0);
	operand.displacement = (int64_t)address;
	operand.rip_relative = true;
	return operand;
}

// An opcode, with these above it.
enum {
	OP_0F = 1 << 8,
	OP_0F38 = 2 << 8,
	OP_0F3A = 3 << 8,
	OP_66 = 1 << 10,
	OP_F3 = 2 << 10,
	OP_W = 1 << 12,
	OP_256 = 1 << 13,
};

// Those with an extension in place of a register say so in their name.
enum opcode {
	MOV_LOAD = OP_W | 0x8b,
	MOV_STORE = OP_W | 0x89,
	MOV32_LOAD = 0x8b,
	MOV32_STORE = 0x89,
	MOV8_STORE = 0x88,
	MOVSX16 = OP_W | OP_0F | 0xbf,
	ADD8_LOAD = 0x02,
	ADD_LOAD = OP_W | 0x03,
	OR_LOAD = OP_W | 0x0b,
	ADC32_LOAD = 0x13,
	SUB_LOAD = OP_W | 0x2b,
	CMP_LOAD = OP_W | 0x3b,
	CMP_STORE = OP_W | 0x39,
	CMOVB = OP_W | OP_0F | 0x42,
	RET = 0xc3,
	MOVZX8 = OP_0F | 0xb6,
	MOVZX16 = OP_0F | 0xb7,
	MOVSXD = OP_W | 0x63,
	LEA = OP_W | 0x8d,
	GROUP_FF = 0xff,
	INC_0 = OP_W | 0xff,
	NOT_2 = OP_W | 0xf7,
	SHIFT_RIGHT_5 = OP_W | 0xc1,
	STORE_CONSTANT_0 = OP_W | 0xc7,
	PREFETCH_1 = OP_0F | 0x18,

	VMOVDQA_LOAD = OP_66 | OP_0F | 0x6f,
	VMOVDQA_STORE = OP_66 | OP_0F | 0x7f,
	VMOVDQU_LOAD = OP_F3 | OP_0F | 0x6f,
	VMOVQ_LOAD = OP_F3 | OP_0F | 0x7e,
	VMOVQ_STORE = OP_66 | OP_0F | 0xd6,
	VMOVHPS_LOAD = OP_0F | 0x16,
	VMOVD_FROM_GPR = OP_66 | OP_0F | 0x6e,
	VMOVD_TO_GPR = OP_66 | OP_0F | 0x7e,
	VPADDQ = OP_66 | OP_0F | 0xd4,
	VPSUBQ = OP_66 | OP_0F | 0xfb,
	VPSLLQ_6 = OP_66 | OP_0F | 0x73,
	VPEXTRQ = OP_W | OP_66 | OP_0F3A | 0x16,
	VPXOR = OP_66 | OP_0F | 0xef,
	PEXT = OP_F3 | OP_0F38 | 0xf5,
	VMOVMSKPS = OP_0F | 0x50,
	VPSHUFD = OP_66 | OP_0F | 0x70,
	VPERMILPS = OP_66 | OP_0F38 | 0x0c,
	VPCMPEQD = OP_66 | OP_0F | 0x76,
	VPCMPEQQ = OP_66 | OP_0F38 | 0x29,
};

enum {
	FF_CALL = 2,
	FF_JMP = 4,
	FF_PUSH = 6
};

enum arithmetic {
	ARITHMETIC_ADD = 0,
	ARITHMETIC_OR = 1,
	ARITHMETIC_AND = 4,
	ARITHMETIC_XOR = 6,
	ARITHMETIC_CMP = 7
};

// The borrowed vector registers.
enum {
	XMM_SCRATCH = 14,
	XMM_TOTAL = 15
};

enum {
	CONDITION_EQUAL = 4,
	CONDITION_NOT_EQUAL = 5,
	CONDITION_ABOVE = 7
};

enum short_jump {
	JB_SHORT = 0x72,
	JAE_SHORT = 0x73,
	JE_SHORT = 0x74,
	JNE_SHORT = 0x75,
	LOOP = 0xe2,
	JRCXZ = 0xe3,
	JMP_SHORT = 0xeb
};

static inline void emit_byte(unsigned byte)
{
	*emit_cursor++ = byte;
}

void emit_bytes(const void *bytes, size_t size);
#define EMIT_BYTES(...) \
	emit_bytes((const uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))
void emit_u32(uint32_t value);

// An immediate may follow unless the operand is rip-relative.
void emit_op(unsigned opcode, unsigned reg, struct operand operand);
// `source` is the register in the VEX prefix; 0 if the instruction has none.
void emit_vex(unsigned opcode, unsigned reg, unsigned source, struct operand operand);
// Only for the slot, and with VMOVDQA_LOAD or VMOVDQA_STORE.
void emit_move_512(unsigned opcode, unsigned reg, int32_t slot_offset);

void emit_arithmetic(enum arithmetic operation, enum gpr gpr, int32_t value);
void emit_arithmetic_on(enum arithmetic operation, struct operand operand, int32_t value);
void emit_arithmetic_on_byte(enum arithmetic operation, struct operand operand, uint8_t value);
void emit_store_byte(struct operand operand, uint8_t value);
void emit_store_u32(struct operand operand, uint32_t value);
void emit_load_constant(enum gpr gpr, uint64_t value);
void emit_push(enum gpr gpr);
void emit_pop(enum gpr gpr);
void emit_push_constant(uint64_t value, enum gpr scratch);
void emit_mix_stack_pointer(unsigned vector); // vpinsrw vector, vector, esp, 3

// Spill cells 0 and 1 are in the slot: the program's stack is not ours to use.
void emit_spill(unsigned cell, enum gpr gpr);
void emit_unspill(unsigned cell, enum gpr gpr);

// Keeps the flags in rax, and rax in cell 1.
void emit_save_flags(void);
void emit_restore_flags(void);

void emit_padding(size_t size);
void emit_align(size_t unit);

// Near branches. Each returns its displacement, placed so that patch_branch() can change it while
// other threads run it.
uint8_t *emit_jump(const void *target);
uint8_t *emit_call(const void *target);
uint8_t *emit_branch(unsigned condition, const void *target);
void emit_align_patch(size_t opcode_size); // For an instruction whose next 4 bytes get patched.
void patch_u32(uint8_t *place, uint32_t value);
void patch_branch(uint8_t *displacement, const void *target);
const void *branch_target(const uint8_t *displacement);

// Code that may later be replaced with a jump while other threads run it. The instruction after
// this must have five bytes or more. The others take the cursor from before it.
void emit_divertible(void);
uint8_t *patch_divert(uint8_t *start, const void *target); // Returns the displacement.
bool is_diverted(uint8_t *start);

// These two are never to be patched.
void emit_unaligned_branch(unsigned condition, const void *target);
void emit_unaligned_jump(const void *target);

// A short jump forward, and its target.
uint8_t *emit_short_jump(unsigned opcode);
void emit_short_target(uint8_t *jump);
void emit_short_jump_back(unsigned opcode, const uint8_t *target);

// Whether a rip-relative operand anywhere in the cache can reach the address.
bool emit_can_reach(uint64_t address);
