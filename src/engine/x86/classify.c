// Digests what Zydis says of an instruction into what the translator needs to know.
#include "engine/x86/decoded.h"

#include "engine/collector.h"
#include "runtime/memory.h"

static enum instruction_kind string_kind(const ZydisDecodedInstruction *head)
{
	// The processor repeats movs, stos and lods under repne too, which Zydis does not report.
	bool repeats = false;
	for (unsigned i = 0; i < head->raw.prefix_count; i++)
		repeats |= (head->raw.prefixes[i].value | 1) == 0xf3;
	if (!repeats)
		return INSTRUCTION_PLAIN;
	bool compares = (head->opcode & 0xf6) == 0xa6;
	return compares ? INSTRUCTION_REPEAT_IF : INSTRUCTION_REPEAT;
}

// Those that tell the program about the machine.
static enum instruction_kind inquiry_kind(ZydisMnemonic mnemonic)
{
	if (mnemonic == ZYDIS_MNEMONIC_RDTSC && session->settings.repeatable)
		return INSTRUCTION_RDTSC;
	if (mnemonic == ZYDIS_MNEMONIC_RDTSCP && session->settings.repeatable)
		return INSTRUCTION_RDTSCP;
	if (mnemonic == ZYDIS_MNEMONIC_CPUID)
		return INSTRUCTION_CPUID;
	if (mnemonic == ZYDIS_MNEMONIC_XGETBV && session->settings.shows_haswell)
		return INSTRUCTION_XGETBV;
	if (IS_ONE_OF(mnemonic, ZYDIS_MNEMONIC_RDRAND, ZYDIS_MNEMONIC_RDSEED) &&
	    session->settings.shows_haswell)
		return INSTRUCTION_READ_RANDOM;
	return INSTRUCTION_PLAIN;
}

static enum instruction_kind kind_of(const struct decoded *decoded)
{
	const ZydisDecodedInstruction *head = &decoded->head;
	const ZydisDecodedOperand *first = &decoded->operands[0];
	bool direct = first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

	if (head->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return INSTRUCTION_UNSUPPORTED;
	switch (head->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return direct ? INSTRUCTION_JUMP : INSTRUCTION_JUMP_INDIRECT;
	case ZYDIS_MNEMONIC_CALL:
		return direct ? INSTRUCTION_CALL : INSTRUCTION_CALL_INDIRECT;
	case ZYDIS_MNEMONIC_RET:
		return INSTRUCTION_RETURN;
	case ZYDIS_MNEMONIC_LOOP:
	case ZYDIS_MNEMONIC_LOOPE:
	case ZYDIS_MNEMONIC_LOOPNE:
	case ZYDIS_MNEMONIC_JECXZ:
	case ZYDIS_MNEMONIC_JRCXZ:
		return INSTRUCTION_SHORT_BRANCH;
	case ZYDIS_MNEMONIC_XBEGIN:
		return INSTRUCTION_XBEGIN;
	case ZYDIS_MNEMONIC_SYSCALL:
		return INSTRUCTION_SYSCALL;
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
		return INSTRUCTION_INTERRUPT;
	case ZYDIS_MNEMONIC_IRETQ:
		return INSTRUCTION_IRET;
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_SYSENTER:
	case ZYDIS_MNEMONIC_LGS:
		return INSTRUCTION_UNSUPPORTED;
	case ZYDIS_MNEMONIC_RDGSBASE:
		return INSTRUCTION_READ_GS_BASE;
	case ZYDIS_MNEMONIC_WRGSBASE:
		return INSTRUCTION_WRITE_GS_BASE;
	case ZYDIS_MNEMONIC_WRFSBASE:
		return INSTRUCTION_WRITE_FS_BASE;
	case ZYDIS_MNEMONIC_NOP:
	case ZYDIS_MNEMONIC_ENDBR64:
		return INSTRUCTION_NOP;
	case ZYDIS_MNEMONIC_VZEROUPPER:
		return INSTRUCTION_VZEROUPPER;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_SERIALIZE:
		return INSTRUCTION_FINAL;
	default:
		break;
	}
	if (head->meta.category == ZYDIS_CATEGORY_STRINGOP)
		return string_kind(head);
	if (head->meta.category == ZYDIS_CATEGORY_COND_BR && direct)
		return INSTRUCTION_BRANCH;
	if (first->type == ZYDIS_OPERAND_TYPE_REGISTER && first->reg.value == ZYDIS_REGISTER_GS &&
	    first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		return INSTRUCTION_UNSUPPORTED;
	return inquiry_kind(head->mnemonic);
}

static void note_register(const struct decoded *decoded, ZydisRegister reg, bool read, bool written,
			  struct instruction *out)
{
	enum gpr gpr = gpr_of(reg);
	if (gpr != NO_GPR)
		out->gprs |= 1 << gpr;
	if (gpr != NO_GPR && written)
		out->gprs_written |= 1 << gpr;

	ZydisRegisterClass class = ZydisRegisterGetClass(reg);
	int number = (unsigned char)ZydisRegisterGetId(reg);
	if (class < ZYDIS_REGCLASS_XMM || class > ZYDIS_REGCLASS_ZMM || number < 14 || number > 15)
		return;
	unsigned mask = number == 14 ? BORROWED_SCRATCH : BORROWED_TOTAL;
	bool legacy = decoded->head.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
	unsigned width = legacy ? WIDTH_SSE : WIDTH_128 + (class - ZYDIS_REGCLASS_XMM);
	out->vector_width = MAX(out->vector_width, width);
	// An SSE instruction may write only part of its register.
	if (read || legacy)
		out->vectors_read |= mask;
	if (written)
		out->vectors_written |= mask;
}

// Returns whether the instruction accesses memory.
static bool note_operands(const struct decoded *decoded, struct instruction *out)
{
	const ZydisDecodedInstruction *head = &decoded->head;
	bool accesses = false;
	for (unsigned i = 0; i < head->operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		bool written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
			bool read = operand->actions != ZYDIS_OPERAND_ACTION_WRITE;
			note_register(decoded, operand->reg.value, read, written, out);
		}
		if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
		    head->mnemonic == ZYDIS_MNEMONIC_NOP)
			continue;
		note_register(decoded, operand->mem.base, true, false, out);
		note_register(decoded, operand->mem.index, true, false, out);
		if (operand->mem.base == ZYDIS_REGISTER_RIP ||
		    operand->mem.base == ZYDIS_REGISTER_EIP)
			out->traits |= TRAIT_RIP_RELATIVE;
		if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
			continue;
		accesses = true;
		if (operand->mem.segment == ZYDIS_REGISTER_GS)
			out->traits |= TRAIT_USES_GS;
		if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
			out->traits |= TRAIT_GATHERS;
		if (written)
			out->traits |= TRAIT_STORES;
	}
	// A gather can fault halfway, with its progress in its registers: lend both, whole.
	if (out->traits & TRAIT_GATHERS && out->vectors_written) {
		out->vector_width = WIDTH_STATE;
		out->vectors_read = BORROWED_SCRATCH | BORROWED_TOTAL;
	}
	return accesses;
}

static void note_vector_state(ZydisMnemonic mnemonic, struct instruction *out)
{
	bool saves = IS_ONE_OF(mnemonic, ZYDIS_MNEMONIC_FXSAVE, ZYDIS_MNEMONIC_FXSAVE64,
			       ZYDIS_MNEMONIC_XSAVE, ZYDIS_MNEMONIC_XSAVE64, ZYDIS_MNEMONIC_XSAVEC,
			       ZYDIS_MNEMONIC_XSAVEC64, ZYDIS_MNEMONIC_XSAVEOPT,
			       ZYDIS_MNEMONIC_XSAVEOPT64);
	bool loads =
		IS_ONE_OF(mnemonic, ZYDIS_MNEMONIC_FXRSTOR, ZYDIS_MNEMONIC_FXRSTOR64,
			  ZYDIS_MNEMONIC_XRSTOR, ZYDIS_MNEMONIC_XRSTOR64, ZYDIS_MNEMONIC_VZEROALL);
	// These name one register, and use it and its neighbours.
	bool groups = IS_ONE_OF(mnemonic, ZYDIS_MNEMONIC_V4FMADDPS, ZYDIS_MNEMONIC_V4FMADDSS,
				ZYDIS_MNEMONIC_V4FNMADDPS, ZYDIS_MNEMONIC_V4FNMADDSS,
				ZYDIS_MNEMONIC_VP4DPWSSD, ZYDIS_MNEMONIC_VP4DPWSSDS);
	if ((saves || loads) &&
	    !IS_ONE_OF(mnemonic, ZYDIS_MNEMONIC_FXSAVE, ZYDIS_MNEMONIC_FXSAVE64,
		       ZYDIS_MNEMONIC_FXRSTOR, ZYDIS_MNEMONIC_FXRSTOR64, ZYDIS_MNEMONIC_VZEROALL))
		out->traits |= TRAIT_MASKS_STATE;
	if (saves || loads || groups) {
		out->vector_width = WIDTH_STATE;
		out->vectors_read = BORROWED_SCRATCH | BORROWED_TOTAL;
		out->vectors_written = saves ? 0 : out->vectors_read;
	}
}

static void note_flags(ZydisMnemonic mnemonic, struct instruction *out)
{
	if (IS_ONE_OF(mnemonic, ZYDIS_MNEMONIC_ADD, ZYDIS_MNEMONIC_SUB, ZYDIS_MNEMONIC_CMP,
		      ZYDIS_MNEMONIC_TEST, ZYDIS_MNEMONIC_AND, ZYDIS_MNEMONIC_OR,
		      ZYDIS_MNEMONIC_XOR, ZYDIS_MNEMONIC_NEG, ZYDIS_MNEMONIC_INC,
		      ZYDIS_MNEMONIC_DEC))
		out->traits |= TRAIT_KILLS_FLAGS;
	if (IS_ONE_OF(mnemonic, ZYDIS_MNEMONIC_LEA, ZYDIS_MNEMONIC_MOVZX, ZYDIS_MNEMONIC_MOVSX,
		      ZYDIS_MNEMONIC_MOVSXD, ZYDIS_MNEMONIC_NOP, ZYDIS_MNEMONIC_NOT,
		      ZYDIS_MNEMONIC_CDQE, ZYDIS_MNEMONIC_ENDBR64))
		out->traits |= TRAIT_IGNORES_FLAGS;
}

// Ordinary prologues and epilogues compute rsp from itself or from rbp.
static bool loads_stack(const struct decoded *decoded)
{
	const ZydisDecodedOperand *operands = decoded->operands;
	bool written = false;
	for (unsigned i = 0; i < decoded->head.operand_count_visible; i++)
		written |= operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
			   gpr_of(operands[i].reg.value) == RSP &&
			   operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	if (!written)
		return false;
	switch (decoded->head.mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_AND:
		return false;
	case ZYDIS_MNEMONIC_MOV:
		return operands[1].type != ZYDIS_OPERAND_TYPE_REGISTER ||
		       operands[1].reg.value != ZYDIS_REGISTER_RBP;
	case ZYDIS_MNEMONIC_LEA:
		return operands[1].mem.base != ZYDIS_REGISTER_RSP &&
		       operands[1].mem.base != ZYDIS_REGISTER_RBP;
	default:
		return true;
	}
}

static void note_encoding(const struct decoded *decoded, struct instruction *out)
{
	const ZydisDecodedInstruction *head = &decoded->head;
	out->modrm_offset = head->raw.modrm.offset;
	out->immediate_size = (head->raw.imm[0].size + head->raw.imm[1].size) / 8;
	out->displacement_size = head->raw.disp.size / 8;
	if (head->attributes & ZYDIS_ATTRIB_HAS_EVEX) {
		out->extension_offset = head->raw.evex.offset + 2;
	} else if (head->attributes & ZYDIS_ATTRIB_HAS_XOP) {
		out->extension_offset = head->raw.xop.offset + 2;
	} else if (head->attributes & ZYDIS_ATTRIB_HAS_VEX) {
		out->extension_offset = head->raw.vex.size == 3 ? head->raw.vex.offset + 2 : 0;
	} else if (head->attributes & ZYDIS_ATTRIB_HAS_REX) {
		out->extension_offset = head->raw.rex.offset + 1;
		out->extension_is_rex = true;
	}

	const ZydisDecodedOperand *first = &decoded->operands[0];
	out->in_memory = first->type == ZYDIS_OPERAND_TYPE_MEMORY;
	if (out->in_memory) {
		out->base = gpr_of(first->mem.base);
		out->index = gpr_of(first->mem.index);
		out->scale = first->mem.scale ? __builtin_ctz(first->mem.scale) : 0;
		out->segment_prefix = first->mem.segment == ZYDIS_REGISTER_FS ? 0x64 : 0;
	} else if (first->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		out->base = gpr_of(first->reg.value);
	}
	if (out->kind == INSTRUCTION_READ_RANDOM)
		out->result_size = head->operand_width / 8;
	else
		out->condition = head->opcode & 15;
	if (head->attributes & ZYDIS_ATTRIB_HAS_LOCK ||
	    (head->mnemonic == ZYDIS_MNEMONIC_XCHG && head->attributes & ZYDIS_ATTRIB_HAS_MODRM &&
	     head->raw.modrm.mod != 3))
		out->traits |= TRAIT_LOCKS;
	if (head->address_width == 32)
		out->traits |= TRAIT_SHORT_ADDRESS;
	if (head->operand_width == 64)
		out->traits |= TRAIT_WIDE;
	if (head->attributes & ZYDIS_ATTRIB_HAS_REPE)
		out->traits |= TRAIT_WHILE_EQUAL;
}

void classify(const struct decoded *decoded, struct instruction *out)
{
	const ZydisDecodedInstruction *head = &decoded->head;
	*out = (struct instruction){ .length = head->length, .kind = kind_of(decoded) };
	note_encoding(decoded, out);
	if (!note_operands(decoded, out)) {
		note_flags(head->mnemonic, out);
		if (head->mnemonic == ZYDIS_MNEMONIC_MOV &&
		    head->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
		    head->opcode != 0x8e) // A segment load can fault.
			out->traits |= TRAIT_IGNORES_FLAGS;
	}
	note_vector_state(head->mnemonic, out);
	if (loads_stack(decoded))
		out->traits |= TRAIT_LOADS_STACK;
}
