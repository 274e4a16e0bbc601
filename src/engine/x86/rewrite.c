// Translates the instructions that do not branch. Most are copied; the rest use something that
// differs under translation: the instruction pointer, gs, or a borrowed vector register.
#include "engine/x86/builder.h"

#include "engine/collector.h"
#include "engine/x86/haswell.h"
#include "engine/x86/probe_code.h"
#include "engine/x86/reserved.h"
#include "engine/x86/trampolines.h"

#include <string.h>

static struct operand borrowed_cell(unsigned which, int32_t offset)
{
	return in_slot(SLOT_BORROWED + 64 * (int)which + offset);
}

static void move_borrowed(unsigned opcode, unsigned which, enum vector_width width)
{
	if (width == WIDTH_512)
		emit_move_512(opcode, XMM_SCRATCH + which, SLOT_BORROWED + 64 * (int)which);
	else
		emit_vex(opcode | (width == WIDTH_256 ? OP_256 : 0), XMM_SCRATCH + which, 0,
			 borrowed_cell(which, 0));
}

void rewrite_call_trampoline(const char *routine)
{
	emit_op(MOV_STORE, RSP, in_slot(SLOT_SAVED));
	emit_op(MOV_LOAD, RSP, in_slot(SLOT_THREAD));
	emit_op(GROUP_FF, FF_CALL, at_address(cache_trampoline_pointer(routine)));
	emit_op(MOV_LOAD, RSP, in_slot(SLOT_SAVED));
}

void rewrite_reclaim_vectors(struct builder *builder)
{
	if (builder->total_parked)
		emit_vex(VMOVDQA_LOAD, XMM_TOTAL, 0, in_slot(SLOT_TOTAL));
	builder->total_parked = false;
	builder->lent_width[0] = builder->lent_width[1] = WIDTH_NONE;
}

void rewrite_lend_vectors(struct builder *builder, unsigned read, unsigned written,
			  enum vector_width width)
{
	if ((read | written) & BORROWED_TOTAL && !builder->total_parked) {
		emit_vex(VMOVDQA_STORE, XMM_TOTAL, 0, in_slot(SLOT_TOTAL));
		builder->total_parked = true;
	}
	if (width == WIDTH_STATE) {
		rewrite_call_trampoline(trampoline_lend_vectors);
		builder->lent_width[0] = builder->lent_width[1] = WIDTH_512;
		return;
	}
	for (unsigned which = 0; which < 2; which++) {
		if (read >> which & 1 && builder->lent_width[which] < width) {
			move_borrowed(VMOVDQA_LOAD, which, width);
			builder->lent_width[which] = width;
		}
	}
}

// The slot always has the program's values, since every write is stored at once. The registers stay
// lent until something needs them back, so a run of vector code loads each only once.
void rewrite_prepare_vectors(struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	if (!is_straight(instruction) && builder->index >= builder->vector_loop_length)
		rewrite_reclaim_vectors(builder);
	if (instruction->vector_width)
		rewrite_lend_vectors(builder, instruction->vectors_read,
				     instruction->vectors_written, instruction->vector_width);
}

static void store_written_vectors(struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	bool keeps_upper = instruction->vector_width == WIDTH_SSE;
	enum vector_width whole = host_has_avx512 ? WIDTH_512 : WIDTH_256;
	for (unsigned which = 0; which < 2; which++) {
		if (!(instruction->vectors_written >> which & 1))
			continue;
		move_borrowed(VMOVDQA_STORE, which, keeps_upper ? WIDTH_SSE : whole);
		if (!keeps_upper)
			builder->lent_width[which] = WIDTH_512;
	}
}

static void clear_upper_halves(void)
{
	emit_vex(VPXOR, XMM_SCRATCH, XMM_SCRATCH, in_register(XMM_SCRATCH));
	for (unsigned which = 0; which < 2; which++)
		for (int32_t offset = 16; offset < (host_has_avx512 ? 64 : 32); offset += 16)
			emit_vex(VMOVDQA_STORE, XMM_SCRATCH, 0, borrowed_cell(which, offset));
}

// Spills a register that the instruction does not use, and notes it for the fault handler.
static enum gpr borrow_register(struct builder *builder, unsigned cell, enum gpr not_this)
{
	// None of these needs a REX prefix or a SIB byte, and no instruction uses five of them.
	static const enum gpr candidates[] = { RSI, RDI, RBX, RBP, RDX, RCX, RAX };
	const enum gpr *gpr = candidates;
	while (*gpr == not_this || builder->step->instruction.gprs >> *gpr & 1)
		gpr++;
	emit_spill(cell, *gpr);
	builder->position->detail |= (*gpr + 1) << 4 * cell;
	return *gpr;
}

uint64_t rewrite_rip_relative_address(const struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	int32_t displacement;
	memcpy(&displacement, builder->bytes + instruction->modrm_offset + 1, sizeof(displacement));
	uint64_t address = builder->next_address + displacement;
	return instruction->traits & TRAIT_SHORT_ADDRESS ? (uint32_t)address : address;
}

// Copies the instruction up to its ModRM byte, with that byte's mode and base replaced.
static void copy_with_modrm(const struct builder *builder, uint8_t mode_and_base)
{
	const struct instruction *instruction = &builder->step->instruction;
	uint8_t *start = emit_cursor;
	emit_bytes(builder->bytes, instruction->modrm_offset);
	emit_byte((builder->bytes[instruction->modrm_offset] & 0x38) | mode_and_base);
	// The X and B bits meant nothing beside rip, and would now.
	if (instruction->extension_is_rex)
		start[instruction->extension_offset - 1] &= ~3;
	else if (instruction->extension_offset)
		start[instruction->extension_offset - 1] |= 0x60;
}

static void rewrite_rip_relative(struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	uint64_t address = rewrite_rip_relative_address(builder);
	enum gpr base = NO_GPR;
	if (emit_can_reach(address)) {
		uint64_t end = (uint64_t)emit_cursor + instruction->length;
		copy_with_modrm(builder, 0x05);
		emit_u32(address - end);
	} else if (address <= INT32_MAX && instruction->length < LONGEST_INSTRUCTION) {
		copy_with_modrm(builder, 0x04);
		emit_byte(0x25);
		emit_u32(address);
	} else {
		base = borrow_register(builder, 0, NO_GPR);
		emit_load_constant(base, address);
		copy_with_modrm(builder, 0x80 | base);
		emit_u32(0);
	}
	unsigned tail = instruction->modrm_offset + 5;
	emit_bytes(builder->bytes + tail, instruction->length - tail);
	if (base != NO_GPR)
		emit_unspill(0, base);
}

static void copy_instruction(struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	if (instruction->traits & TRAIT_RIP_RELATIVE)
		rewrite_rip_relative(builder);
	else
		emit_bytes(builder->bytes, instruction->length);
}

// The program has made room for a Haswell's vector state, and may ask for all that there is.
static bool must_hide_components(const struct instruction *instruction)
{
	return instruction->traits & TRAIT_MASKS_STATE && session->settings.shows_haswell &&
	       instruction->base != RAX && instruction->index != RAX;
}

static void rewrite_state_access(struct builder *builder)
{
	emit_spill(1, RAX);
	builder->position->detail = (RAX + 1) << 4;
	// Unlike `and`, this keeps the flags.
	emit_vex(PEXT, RAX, RAX, at_address(cache_constant(HASWELL_COMPONENTS)));
	copy_instruction(builder);
	emit_unspill(1, RAX);
}

static bool rewrite_gs_access(struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	enum gpr address = borrow_register(builder, 0, NO_GPR);
	enum gpr base = borrow_register(builder, 1, address);
	struct encoding lea, access;
	if (instruction->traits & TRAIT_GATHERS ||
	    !decode_without_gs(builder->bytes, instruction->length, address, base, &lea, &access))
		return false;
	if (instruction->traits & TRAIT_RIP_RELATIVE)
		emit_load_constant(address, rewrite_rip_relative_address(builder));
	else
		emit_bytes(lea.bytes, lea.length);
	emit_op(MOV_LOAD, base, in_slot(SLOT_GUEST_GS));
	emit_bytes(access.bytes, access.length);
	emit_unspill(0, address);
	emit_unspill(1, base);
	return true;
}

static void store_segment_base(const struct instruction *instruction, int32_t offset)
{
	bool wide = instruction->traits & TRAIT_WIDE;
	emit_op(wide ? MOV_STORE : MOV32_STORE, instruction->base, in_slot(offset));
	if (!wide)
		emit_store_u32(in_slot(offset + 4), 0);
}

static void rewrite_repeat(struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	bool short_count = instruction->traits & TRAIT_SHORT_ADDRESS;
	bool compares = instruction->kind == INSTRUCTION_REPEAT_IF;
	uint8_t *start = emit_cursor, *nothing_to_do = NULL;
	if (compares) {
		// With a count of zero, the flags do not say how the instruction ended.
		if (short_count)
			emit_byte(0x67);
		nothing_to_do = emit_short_jump(JRCXZ);
	}
	uint32_t counter = probe_emit_repeat_start(builder->fragment, builder->index, short_count);
	builder->position->flags |= POSITION_REPEATS | (short_count ? POSITION_SHORT_COUNT : 0);
	INVARIANT(emit_cursor - start <= UINT8_MAX);
	builder->position->detail = emit_cursor - start;
	emit_bytes(builder->bytes, instruction->length);
	if (compares) {
		probe_emit_repeat_end(counter, short_count,
				      instruction->traits & TRAIT_WHILE_EQUAL);
		emit_short_target(nothing_to_do);
	}
}

bool rewrite_instruction(struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	switch (instruction->kind) {
	case INSTRUCTION_NOP:
		return true;
	case INSTRUCTION_READ_GS_BASE:
		emit_op(instruction->traits & TRAIT_WIDE ? MOV_LOAD : MOV32_LOAD, instruction->base,
			in_slot(SLOT_GUEST_GS));
		return true;
	case INSTRUCTION_WRITE_GS_BASE:
		store_segment_base(instruction, SLOT_GUEST_GS);
		return true;
	case INSTRUCTION_WRITE_FS_BASE:
		emit_bytes(builder->bytes, instruction->length);
		store_segment_base(instruction, SLOT_GUEST_FS);
		return true;
	case INSTRUCTION_REPEAT:
	case INSTRUCTION_REPEAT_IF:
		if (instruction->traits & TRAIT_USES_GS)
			return false;
		rewrite_repeat(builder);
		return true;
	default:
		break;
	}

	if (instruction->traits & TRAIT_USES_GS) {
		if (!rewrite_gs_access(builder))
			return false;
	} else if (must_hide_components(instruction)) {
		rewrite_state_access(builder);
	} else {
		copy_instruction(builder);
	}
	if (instruction->kind == INSTRUCTION_VZEROUPPER)
		clear_upper_halves();
	if (instruction->traits & TRAIT_GATHERS && instruction->vectors_written)
		builder->position->flags |= POSITION_GATHERS;
	if (instruction->vectors_written)
		store_written_vectors(builder);
	return true;
}

// May use the scratch register for the address.
static struct operand operand_for(uint64_t address)
{
	if (emit_can_reach(address))
		return at_address(address);
	if (address <= INT32_MAX)
		return at_base(NO_GPR, (int32_t)address);
	emit_load_constant(reserved_scratch(), address);
	return at_base(reserved_scratch(), 0);
}

void rewrite_load_target_from(uint64_t address)
{
	emit_op(MOV_LOAD, reserved_scratch(), operand_for(address));
}

static void load_target(struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	enum gpr target = reserved_scratch();
	struct operand operand = in_register(instruction->base);
	if (instruction->traits & TRAIT_RIP_RELATIVE) {
		operand = operand_for(rewrite_rip_relative_address(builder));
	} else if (instruction->in_memory) {
		int32_t displacement = decode_trailing_number(builder->bytes, instruction,
							      instruction->displacement_size);
		operand = at_base(instruction->base, displacement);
		operand.index = instruction->index;
		operand.scale = instruction->scale;
		operand.short_address = instruction->traits & TRAIT_SHORT_ADDRESS;
	}
	operand.segment_prefix = instruction->segment_prefix;
	if (!(instruction->traits & TRAIT_USES_GS)) {
		emit_op(MOV_LOAD, target, operand);
		return;
	}
	emit_op(LEA, target, operand);
	emit_spill(1, RAX);
	builder->position->detail = (RAX + 1) << 4;
	emit_op(MOV_LOAD, RAX, in_slot(SLOT_GUEST_GS));
	emit_op(MOV_LOAD, target, (struct operand){ .base = target, .index = RAX });
	emit_unspill(1, RAX);
}

void rewrite_load_target(struct builder *builder)
{
	reserved_lend(builder);
	load_target(builder);
	reserved_reclaim(builder);
	probe_emit_target(builder);
}
