#include "engine/x86/emit.h"

#include "channel/slot.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "runtime/memory.h"

#include <string.h>

// A store within one such block reaches the instruction fetch of other cores in one piece.
#define FETCH_BLOCK 32

typedef uint32_t unaligned_u32 __attribute__((aligned(1), may_alias));
typedef uint64_t unaligned_u64 __attribute__((aligned(1), may_alias));

uint8_t *emit_cursor;

void emit_bytes(const void *bytes, size_t size)
{
	memcpy(emit_cursor, bytes, size);
	emit_cursor += size;
}

void emit_u32(uint32_t value)
{
	*(unaligned_u32 *)emit_cursor = value;
	emit_cursor += 4;
}

// From the end of a displacement of `size` bytes at `field`.
static int64_t distance_to(const void *target, const uint8_t *field, unsigned size)
{
	int64_t distance = (int64_t)target - (int64_t)(field + size);
	if (distance != (size == 1 ? (int8_t)distance : (int32_t)distance))
		fail("internal error: a distance of %ld bytes does not fit in %d bits", distance,
		     8 * (int)size);
	return distance;
}

static void emit_distance(const void *target)
{
	emit_u32(distance_to(target, emit_cursor, 4));
}

struct aside emit_begin_aside(uint8_t *start, size_t size)
{
	struct aside aside = { start, start + size, emit_cursor };
	emit_cursor = start;
	return aside;
}

void emit_end_aside(struct aside aside)
{
	if (emit_cursor > aside.limit)
		fail("internal error: %ld bytes of code do not fit in the %ld reserved for them",
		     emit_cursor - aside.start, aside.limit - aside.start);
	emit_cursor = aside.resume;
}

static void emit_prefixes(const struct operand *operand)
{
	if (operand->segment_prefix)
		emit_byte(operand->segment_prefix);
	if (operand->short_address)
		emit_byte(0x67);
}

// The R, X and B bits, as REX has them.
static unsigned extension_bits(unsigned reg, const struct operand *operand)
{
	return (reg & 8) >> 1 | (operand->index & 8) >> 2 | (operand->base & 8) >> 3;
}

static void emit_modrm(unsigned reg, const struct operand *operand)
{
	unsigned field = (reg & 7) << 3, base = operand->base & 7;
	unsigned index = operand->index == NO_GPR ? RSP : operand->index & 7;
	int64_t displacement = operand->displacement;

	INVARIANT(operand->rip_relative || displacement == (int32_t)displacement);
	if (operand->is_register) {
		emit_byte(0xc0 | field | base);
	} else if (operand->rip_relative) {
		emit_byte(field | 5);
		emit_distance((const void *)displacement);
	} else if (operand->base == NO_GPR) {
		emit_byte(field | 4);
		emit_byte(operand->scale << 6 | index << 3 | 5);
		emit_u32(displacement);
	} else {
		unsigned mode = displacement == (int8_t)displacement ? 0x40 : 0x80;
		if (!displacement && base != RBP)
			mode = 0;
		bool has_sib = operand->index != NO_GPR || base == RSP;
		emit_byte(mode | field | (has_sib ? 4 : base));
		if (has_sib)
			emit_byte(operand->scale << 6 | index << 3 | base);
		if (mode == 0x40)
			emit_byte(displacement);
		if (mode == 0x80)
			emit_u32(displacement);
	}
}

void emit_op(unsigned opcode, unsigned reg, struct operand operand)
{
	emit_prefixes(&operand);
	unsigned rex = (opcode & OP_W ? 8 : 0) | extension_bits(reg, &operand);
	if (rex)
		emit_byte(0x40 | rex);
	if (opcode & OP_0F)
		emit_byte(0x0f);
	emit_byte(opcode);
	emit_modrm(reg, &operand);
}

void emit_vex(unsigned opcode, unsigned reg, unsigned source, struct operand operand)
{
	emit_prefixes(&operand);
	unsigned inverted = ~extension_bits(reg, &operand) & 7, map = opcode >> 8 & 3;
	unsigned tail = (~source & 15) << 3 | (opcode & OP_256 ? 4 : 0) | (opcode >> 10 & 3);
	if (map == 1 && (inverted & 3) == 3 && !(opcode & OP_W)) {
		emit_byte(0xc5);
		emit_byte((inverted & 4) << 5 | tail);
	} else {
		emit_byte(0xc4);
		emit_byte(inverted << 5 | map);
		emit_byte((opcode & OP_W ? 0x80 : 0) | tail);
	}
	emit_byte(opcode);
	emit_modrm(reg, &operand);
}

void emit_move_512(unsigned opcode, unsigned reg, int32_t slot_offset)
{
	struct operand operand = in_slot(slot_offset);
	emit_prefixes(&operand);
	unsigned high_bits = (reg & 8) << 4 | (reg & 16);
	EMIT_BYTES(0x62, 0xf1 ^ high_bits, 0xfd, 0x48, opcode & 0xff); // vmovdqa64
	emit_modrm(reg, &operand);
}

void emit_arithmetic_on(enum arithmetic operation, struct operand operand, int32_t value)
{
	bool is_small = value == (int8_t)value;
	emit_op(OP_W | (is_small ? 0x83 : 0x81), operation, operand);
	if (is_small)
		emit_byte(value);
	else
		emit_u32(value);
}

void emit_arithmetic(enum arithmetic operation, enum gpr gpr, int32_t value)
{
	emit_arithmetic_on(operation, in_register(gpr), value);
}

void emit_arithmetic_on_byte(enum arithmetic operation, struct operand operand, uint8_t value)
{
	emit_op(0x80, operation, operand);
	emit_byte(value);
}

void emit_store_byte(struct operand operand, uint8_t value)
{
	emit_op(0xc6, 0, operand);
	emit_byte(value);
}

void emit_store_u32(struct operand operand, uint32_t value)
{
	emit_op(0xc7, 0, operand);
	emit_u32(value);
}

void emit_load_constant(enum gpr gpr, uint64_t value)
{
	bool wide = value >> 32;
	if (wide || gpr >= R8)
		emit_byte((wide ? 0x48 : 0x40) | gpr >> 3);
	emit_byte(0xb8 | (gpr & 7));
	emit_u32(value);
	if (wide)
		emit_u32(value >> 32);
}

static void emit_with_register(unsigned opcode, enum gpr gpr)
{
	if (gpr >= R8)
		emit_byte(0x41);
	emit_byte(opcode | (gpr & 7));
}

void emit_push(enum gpr gpr)
{
	emit_with_register(0x50, gpr);
}

void emit_pop(enum gpr gpr)
{
	emit_with_register(0x58, gpr);
}

void emit_push_constant(uint64_t value, enum gpr scratch)
{
	if (value <= INT32_MAX) {
		emit_byte(0x68); // push value
		emit_u32(value);
		return;
	}
	if (emit_can_reach(value))
		emit_op(LEA, scratch, at_address(value));
	else
		emit_load_constant(scratch, value);
	emit_push(scratch);
}

void emit_mix_stack_pointer(unsigned vector)
{
	emit_vex(OP_66 | OP_0F | 0xc4, vector, vector, in_register(RSP));
	emit_byte(3);
}

void emit_spill(unsigned cell, enum gpr gpr)
{
	emit_op(MOV_STORE, gpr, in_slot(SLOT_SPILL + 8 * (int)cell));
}

void emit_unspill(unsigned cell, enum gpr gpr)
{
	emit_op(MOV_LOAD, gpr, in_slot(SLOT_SPILL + 8 * (int)cell));
}

void emit_save_flags(void)
{
	emit_spill(1, RAX);
	EMIT_BYTES(0x9f, 0x0f, 0x90, 0xc0); // lahf; seto al
}

void emit_restore_flags(void)
{
	EMIT_BYTES(0x04, 0x7f, 0x9e); // add al, 127; sahf
	emit_unspill(1, RAX);
}

void emit_padding(size_t size)
{
	static const uint8_t nops[][8] = {
		{ 0x90 },
		{ 0x66, 0x90 },
		{ 0x0f, 0x1f, 0x00 },
		{ 0x0f, 0x1f, 0x40, 0x00 },
		{ 0x0f, 0x1f, 0x44, 0x00, 0x00 },
		{ 0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00 },
		{ 0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00 },
		{ 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00 },
	};
	for (size_t step; size; size -= step) {
		step = MIN(size, COUNT_OF(nops));
		emit_bytes(nops[step - 1], step);
	}
}

void emit_align(size_t unit)
{
	emit_padding(-(uintptr_t)emit_cursor & (unit - 1));
}

void emit_align_patch(size_t opcode_size)
{
	size_t room = -(uintptr_t)(emit_cursor + opcode_size) % FETCH_BLOCK;
	if (room < 4)
		emit_padding(room);
}

void patch_u32(uint8_t *place, uint32_t value)
{
	// What the patch leads to must be written first.
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	*(volatile unaligned_u32 *)place = value;
}

void patch_branch(uint8_t *displacement, const void *target)
{
	patch_u32(displacement, distance_to(target, displacement, 4));
}

const void *branch_target(const uint8_t *displacement)
{
	return displacement + 4 + (int32_t) * (const unaligned_u32 *)displacement;
}

static uint8_t *emit_patchable(unsigned opcode, const void *target)
{
	bool two_bytes = opcode & OP_0F;
	emit_align_patch(1 + two_bytes);
	if (two_bytes)
		emit_byte(0x0f);
	emit_byte(opcode);
	uint8_t *displacement = emit_cursor;
	emit_cursor += 4;
	patch_branch(displacement, target);
	return displacement;
}

uint8_t *emit_jump(const void *target)
{
	return emit_patchable(JUMP_OPCODE, target);
}

uint8_t *emit_call(const void *target)
{
	return emit_patchable(0xe8, target);
}

uint8_t *emit_branch(unsigned condition, const void *target)
{
	return emit_patchable(OP_0F | 0x80 | condition, target);
}

// The padding that keeps a jump at `start` within one block.
static size_t padding_for_jump(const uint8_t *start)
{
	size_t room = -(uintptr_t)start % FETCH_BLOCK;
	return room < JUMP_SIZE ? room : 0;
}

void emit_divertible(void)
{
	emit_padding(padding_for_jump(emit_cursor));
}

uint8_t *patch_divert(uint8_t *start, const void *target)
{
	uint8_t *jump = start + padding_for_jump(start), bytes[sizeof(uint64_t)];
	uint8_t *block_end = (uint8_t *)align_up((uint64_t)jump + 1, FETCH_BLOCK);
	uint8_t *word = MIN(jump, block_end - sizeof(bytes));
	int32_t distance = distance_to(target, jump + 1, 4);
	memcpy(bytes, word, sizeof(bytes));
	bytes[jump - word] = JUMP_OPCODE;
	memcpy(bytes + (jump - word) + 1, &distance, sizeof(distance));
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	*(volatile unaligned_u64 *)word = *(const unaligned_u64 *)bytes;
	return jump + 1;
}

bool is_diverted(uint8_t *start)
{
	return start[padding_for_jump(start)] == JUMP_OPCODE;
}

void emit_unaligned_branch(unsigned condition, const void *target)
{
	EMIT_BYTES(0x0f, 0x80 | condition);
	emit_distance(target);
}

void emit_unaligned_jump(const void *target)
{
	emit_byte(JUMP_OPCODE);
	emit_distance(target);
}

uint8_t *emit_short_jump(unsigned opcode)
{
	emit_byte(opcode);
	emit_byte(0);
	return emit_cursor;
}

void emit_short_target(uint8_t *jump)
{
	jump[-1] = distance_to(emit_cursor, jump - 1, 1);
}

void emit_short_jump_back(unsigned opcode, const uint8_t *target)
{
	emit_byte(opcode);
	emit_byte(distance_to(target, emit_cursor, 1));
}

bool emit_can_reach(uint64_t address)
{
	return address > CACHE_END - (uint64_t)INT32_MAX &&
	       address < CACHE_START + (uint64_t)INT32_MAX;
}
