#include "engine/x86/decoded.h"

#include "runtime/memory.h"

#define WIDEST_ACCESS 64

static bool is_written(const ZydisDecodedOperand *operand)
{
	return operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
}

static bool is_hidden(const ZydisDecodedOperand *operand)
{
	return operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
}

static uint16_t mask_of(ZydisRegister reg)
{
	return 1 << gpr_of(reg);
}

static void note_flags(const ZydisDecodedInstruction *head, struct effects *out)
{
	const ZydisAccessedFlags *flags = head->cpu_flags;
	out->reads_flags = flags->tested & FLAGS_ARITHMETIC;
	out->touches_flags =
		(flags->tested | flags->modified | flags->set_0 | flags->set_1 | flags->undefined) &
		FLAGS_ARITHMETIC;
	// Any other instruction may keep some flags, if only those that it leaves undefined.
	if (IS_ONE_OF(head->mnemonic, ZYDIS_MNEMONIC_ADD, ZYDIS_MNEMONIC_SUB, ZYDIS_MNEMONIC_CMP,
		      ZYDIS_MNEMONIC_TEST, ZYDIS_MNEMONIC_AND, ZYDIS_MNEMONIC_OR,
		      ZYDIS_MNEMONIC_XOR, ZYDIS_MNEMONIC_NEG, ZYDIS_MNEMONIC_XADD,
		      ZYDIS_MNEMONIC_CMPXCHG, ZYDIS_MNEMONIC_POPCNT, ZYDIS_MNEMONIC_COMISS,
		      ZYDIS_MNEMONIC_COMISD, ZYDIS_MNEMONIC_UCOMISS, ZYDIS_MNEMONIC_UCOMISD,
		      ZYDIS_MNEMONIC_VCOMISS, ZYDIS_MNEMONIC_VCOMISD, ZYDIS_MNEMONIC_VUCOMISS,
		      ZYDIS_MNEMONIC_VUCOMISD, ZYDIS_MNEMONIC_PTEST, ZYDIS_MNEMONIC_VPTEST))
		out->flags_killed = FLAGS_ALL;
	if (IS_ONE_OF(head->mnemonic, ZYDIS_MNEMONIC_INC, ZYDIS_MNEMONIC_DEC))
		out->flags_killed = FLAGS_BUT_CARRY;
}

static void note_registers(const struct decoded *decoded, struct effects *out)
{
	bool replaces = IS_ONE_OF(decoded->head.mnemonic, ZYDIS_MNEMONIC_MOV, ZYDIS_MNEMONIC_MOVZX,
				  ZYDIS_MNEMONIC_MOVSX, ZYDIS_MNEMONIC_MOVSXD, ZYDIS_MNEMONIC_LEA,
				  ZYDIS_MNEMONIC_POP);
	for (unsigned i = 0; i < decoded->head.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			out->gprs_read |= mask_of(operand->mem.base) | mask_of(operand->mem.index);
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
			continue;
		if (i || !replaces || operand->size < 32)
			out->gprs_read |= mask_of(operand->reg.value);
		if (is_written(operand))
			out->gprs_written |= mask_of(operand->reg.value);
	}
	// Zydis does not list these for every string instruction.
	if (decoded->head.meta.category == ZYDIS_CATEGORY_STRINGOP)
		out->gprs_written |= 1 << RSI | 1 << RDI;
}

static void note_stack_change(const struct decoded *decoded, struct effects *out)
{
	const ZydisDecodedInstruction *head = &decoded->head;
	const ZydisDecodedOperand *first = &decoded->operands[0];
	bool names_stack =
		first->type == ZYDIS_OPERAND_TYPE_REGISTER && gpr_of(first->reg.value) == RSP;
	bool has_immediate = decoded->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	if (head->mnemonic == ZYDIS_MNEMONIC_PUSH)
		out->stack_change = (int8_t)(-head->operand_width / 8);
	else if (head->mnemonic == ZYDIS_MNEMONIC_POP && !names_stack)
		out->stack_change = (int8_t)(head->operand_width / 8);
	else if (names_stack && has_immediate && head->operand_width == 64)
		out->stack_change_by_immediate = (int8_t)((head->mnemonic == ZYDIS_MNEMONIC_ADD) -
							  (head->mnemonic == ZYDIS_MNEMONIC_SUB));
	if (out->stack_change || out->stack_change_by_immediate)
		out->gprs_written &= ~(1 << RSP);
}

static bool is_hint(const ZydisDecodedInstruction *head)
{
	return head->meta.category == ZYDIS_CATEGORY_PREFETCH ||
	       head->meta.category == ZYDIS_CATEGORY_PREFETCHWT1 ||
	       IS_ONE_OF(head->mnemonic, ZYDIS_MNEMONIC_NOP, ZYDIS_MNEMONIC_CLFLUSH,
			 ZYDIS_MNEMONIC_CLFLUSHOPT, ZYDIS_MNEMONIC_CLWB, ZYDIS_MNEMONIC_CLDEMOTE,
			 ZYDIS_MNEMONIC_UD0, ZYDIS_MNEMONIC_UD1);
}

static enum memory_action action_of(const struct decoded *decoded,
				    const ZydisDecodedOperand *operand, bool locks)
{
	if (!is_written(operand))
		return MEMORY_READ;
	// Zydis has xsave read its header.
	if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) ||
	    operand->size > 8 * WIDEST_ACCESS)
		return MEMORY_WRITE;
	bool compares = IS_ONE_OF(decoded->head.mnemonic, ZYDIS_MNEMONIC_CMPXCHG,
				  ZYDIS_MNEMONIC_CMPXCHG8B, ZYDIS_MNEMONIC_CMPXCHG16B);
	return locks && !compares ? MEMORY_MODIFY_ATOMICALLY : MEMORY_MODIFY;
}

// What the registers and the displacement do not say of the address.
static void note_offset(const struct decoded *decoded, const ZydisDecodedOperand *operand,
			struct memory_use *use)
{
	ZydisMnemonic mnemonic = decoded->head.mnemonic;
	const ZydisDecodedOperand *second = &decoded->operands[1];
	if (use->base == RSP && is_hidden(operand) && is_written(operand))
		use->offset = (int8_t)-use->size;
	if (use->base == RSP && !is_hidden(operand) && mnemonic == ZYDIS_MNEMONIC_POP)
		use->offset = (int8_t)use->size;
	if (mnemonic == ZYDIS_MNEMONIC_XLAT) {
		use->index = NO_GPR;
		use->extra = RAX;
		use->extra_size = 1;
	}
	if (IS_ONE_OF(mnemonic, ZYDIS_MNEMONIC_BT, ZYDIS_MNEMONIC_BTC, ZYDIS_MNEMONIC_BTR,
		      ZYDIS_MNEMONIC_BTS) &&
	    second->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		use->extra = gpr_of(second->reg.value);
		use->extra_size = use->size;
		use->size = 1;
	}
}

static enum segment segment_of(ZydisRegister reg)
{
	if (reg == ZYDIS_REGISTER_FS)
		return SEGMENT_FS;
	return reg == ZYDIS_REGISTER_GS ? SEGMENT_GS : SEGMENT_NONE;
}

static struct memory_use use_of(const struct decoded *decoded, const ZydisDecodedOperand *operand,
				bool locks)
{
	const ZydisDecodedInstruction *head = &decoded->head;
	const ZydisDecodedOperandMem *memory = &operand->mem;
	struct memory_use use = {
		.action = action_of(decoded, operand, locks),
		.size = MIN(MAX(operand->size / 8, 1), WIDEST_ACCESS),
		.segment = segment_of(memory->segment),
		.base = gpr_of(memory->base),
		.index = gpr_of(memory->index),
		.scale = memory->scale ? __builtin_ctz(memory->scale) : 0,
		.rip_relative =
			memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP,
		.extra = NO_GPR,
	};
	bool is_stack = is_hidden(operand) && (use.base == RSP || use.base == RBP);
	use.short_address = head->address_width == 32 && !is_stack;
	if (!is_hidden(operand))
		use.displacement_unit = head->raw.disp.size == 8 ? memory->disp.value : 1;
	note_offset(decoded, operand, &use);
	return use;
}

static unsigned bytes_in(ZydisRegister reg)
{
	return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8;
}

static unsigned number_of(ZydisRegister reg)
{
	return (unsigned char)ZydisRegisterGetId(reg);
}

static uint64_t bit_of(ZydisRegister reg)
{
	ZydisRegisterClass class = ZydisRegisterGetClass(reg);
	if (class >= ZYDIS_REGCLASS_XMM && class <= ZYDIS_REGCLASS_ZMM)
		return 1ul << (FIRST_VECTOR_BIT + number_of(reg));
	// The processor follows the stack pointer ahead of the rest.
	return gpr_of(reg) == NO_GPR || gpr_of(reg) == RSP ? 0 : mask_of(reg);
}

static bool makes_zero(const struct decoded *decoded)
{
	const ZydisDecodedOperand *end = decoded->operands + decoded->head.operand_count_visible;
	return IS_ONE_OF(decoded->head.mnemonic, ZYDIS_MNEMONIC_XOR, ZYDIS_MNEMONIC_SUB,
			 ZYDIS_MNEMONIC_PXOR, ZYDIS_MNEMONIC_XORPS, ZYDIS_MNEMONIC_XORPD,
			 ZYDIS_MNEMONIC_VPXOR, ZYDIS_MNEMONIC_VXORPS, ZYDIS_MNEMONIC_VXORPD) &&
	       end[-1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       end[-2].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       end[-1].reg.value == end[-2].reg.value;
}

static struct dataflow dataflow_of(const struct decoded *decoded)
{
	const ZydisAccessedFlags *flags = decoded->head.cpu_flags;
	struct dataflow flow = { (uint64_t) !!(flags->tested & FLAGS_ARITHMETIC) << FLAGS_BIT,
				 (uint64_t) !!(flags->modified & FLAGS_ARITHMETIC) << FLAGS_BIT };
	for (unsigned i = 0; i < decoded->head.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
			flow.sources |= bit_of(operand->mem.base) | bit_of(operand->mem.index);
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
			continue;
		if (operand->actions != ZYDIS_OPERAND_ACTION_WRITE || operand->size < 32)
			flow.sources |= bit_of(operand->reg.value);
		if (is_written(operand))
			flow.results |= bit_of(operand->reg.value);
	}
	flow.sources = makes_zero(decoded) ? 0 : flow.sources;
	return flow;
}

static void note_masked(const struct decoded *decoded, struct effects *out)
{
	ZydisRegister mask = decoded->operands[1].reg.value;
	out->pattern = PATTERN_MASKED;
	out->uses[0].size = IS_ONE_OF(decoded->head.mnemonic, ZYDIS_MNEMONIC_VMASKMOVPS,
				      ZYDIS_MNEMONIC_VPMASKMOVD)
				    ? 4
				    : 8;
	out->lanes = bytes_in(mask) / out->uses[0].size;
	out->mask_register = number_of(mask);
}

static void note_gather(const struct decoded *decoded, const ZydisDecodedOperand *operand,
			struct effects *out)
{
	const ZydisDecodedInstruction *head = &decoded->head;
	bool is_evex = head->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
	out->pattern = is_evex ? PATTERN_GATHER_EVEX : PATTERN_GATHER;
	out->uses[0].size = head->raw.vex.W && !is_evex ? 8 : 4;
	if (is_evex && head->raw.evex.W)
		out->uses[0].size = 8;
	out->index_size = head->opcode & 1 ? 8 : 4;
	out->lanes = head->avx.vector_length / 8 / MAX(out->index_size, out->uses[0].size);
	out->index_register = number_of(operand->mem.index);
	out->mask_register =
		number_of(is_evex ? head->avx.mask.reg : decoded->operands[2].reg.value);
}

static void note_pattern(const struct decoded *decoded, const ZydisDecodedOperand *operand,
			 const struct instruction *instruction, struct effects *out)
{
	ZydisMnemonic mnemonic = decoded->head.mnemonic;
	if (instruction->kind == INSTRUCTION_REPEAT || instruction->kind == INSTRUCTION_REPEAT_IF)
		out->pattern = PATTERN_STRING;
	else if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
		note_gather(decoded, operand, out);
	else if (IS_ONE_OF(mnemonic, ZYDIS_MNEMONIC_VMASKMOVPS, ZYDIS_MNEMONIC_VMASKMOVPD,
			   ZYDIS_MNEMONIC_VPMASKMOVD, ZYDIS_MNEMONIC_VPMASKMOVQ))
		note_masked(decoded, out);
	else if (instruction->traits & TRAIT_MASKS_STATE)
		out->pattern = PATTERN_AVX_STATE;
	else if (IS_ONE_OF(mnemonic, ZYDIS_MNEMONIC_FXSAVE, ZYDIS_MNEMONIC_FXSAVE64,
			   ZYDIS_MNEMONIC_FXRSTOR, ZYDIS_MNEMONIC_FXRSTOR64))
		out->pattern = PATTERN_SSE_STATE;
}

static void note_memory(const struct decoded *decoded, const struct instruction *instruction,
			struct effects *out)
{
	for (unsigned i = 0; i < decoded->head.operand_count && out->use_count < 2; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
		    operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
			continue;
		out->uses[out->use_count++] =
			use_of(decoded, operand, instruction->traits & TRAIT_LOCKS);
		note_pattern(decoded, operand, instruction, out);
	}
	if (out->use_count == 2 && out->uses[0].action != MEMORY_READ) {
		struct memory_use written = out->uses[0];
		out->uses[0] = out->uses[1];
		out->uses[1] = written;
	}
}

void effects_of(const struct decoded *decoded, const struct instruction *instruction,
		struct effects *out)
{
	*out = (struct effects){ 0 };
	if (instruction->kind == INSTRUCTION_NOP)
		return;
	note_flags(&decoded->head, out);
	note_registers(decoded, out);
	note_stack_change(decoded, out);
	out->dataflow = dataflow_of(decoded);
	if (!is_hint(&decoded->head))
		note_memory(decoded, instruction, out);
}
