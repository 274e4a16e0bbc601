#include "engine/x86/decoded.h"

#include "engine/collector.h"
#include "engine/x86/host.h"
#include "runtime/memory.h"

#include <string.h>

// A trie entry is 0, a node's number, or a known instruction's with this bit.
#define LEAF 0x8000

static ZydisDecoder decoder;
static uint16_t (*nodes)[256];
static struct instruction *known;
static unsigned node_count = 1, known_count;

// For each known instruction, and last for the one that is not; NULL unless they are wanted.
static struct effects *known_effects;
static struct instruction fresh;

static bool needs_costs(void)
{
	return session->settings.simulation.instruction_costs ||
	       session->settings.simulation.cycles;
}

void decode_start(void)
{
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	// These are no-ops on every current processor, and their operands must not be checked.
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
	nodes = pages_map(LEAF * sizeof(*nodes));
	known = pages_map(LEAF * sizeof(*known));
	if (simulation_is_wanted(&session->settings.simulation))
		known_effects = pages_map((LEAF + 1) * sizeof(*known_effects));
	if (needs_costs())
		costs_start();
}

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
		return session->settings.shows_haswell ? INSTRUCTION_CPUID : INSTRUCTION_FINAL;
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
	if (gpr == R11 && written)
		out->traits |= TRAIT_WRITES_R11;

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

static void find_effects(const uint8_t *bytes, struct decoded *decoded,
			 const struct instruction *instruction)
{
	if (decoded->head.raw.disp.size == 8) {
		uint8_t copy[LONGEST_INSTRUCTION];
		memcpy(copy, bytes, instruction->length);
		copy[decoded->head.raw.disp.offset] = 1;
		ZydisDecoderDecodeFull(&decoder, copy, instruction->length, &decoded->head,
				       decoded->operands);
	}
	effects_of(decoded, instruction, &known_effects[LEAF]);
	if (needs_costs())
		known_effects[LEAF].cost = costs_find(decoded, instruction);
}

// Returns how many leading bytes determine the result, or 0 if it must not be kept.
static unsigned classify(const uint8_t *bytes, size_t size, struct instruction *out)
{
	struct decoded decoded = { 0 };
	const ZydisDecodedInstruction *head = &decoded.head;
	ZyanStatus status =
		ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded.head, decoded.operands);
	if (!ZYAN_SUCCESS(status)) {
		bool truncated = status == ZYDIS_STATUS_NO_MORE_DATA;
		*out = (struct instruction){ .length = 1,
					     .kind = truncated ? INSTRUCTION_TRUNCATED
							       : INSTRUCTION_INVALID };
		return 0;
	}

	*out = (struct instruction){ .length = head->length, .kind = kind_of(&decoded) };
	note_encoding(&decoded, out);
	if (!note_operands(&decoded, out)) {
		note_flags(head->mnemonic, out);
		if (head->mnemonic == ZYDIS_MNEMONIC_MOV &&
		    head->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
		    head->opcode != 0x8e) // A segment load can fault.
			out->traits |= TRAIT_IGNORES_FLAGS;
	}
	note_vector_state(head->mnemonic, out);
	if (loads_stack(&decoded))
		out->traits |= TRAIT_LOADS_STACK;
	if (known_effects)
		find_effects(bytes, &decoded, out);

	// Here the last byte is an opcode or names a register.
	if (head->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
		return 0;
	for (unsigned i = 0; i < head->operand_count; i++)
		if (decoded.operands[i].encoding == ZYDIS_OPERAND_ENCODING_IS4)
			return 0;
	if (head->raw.disp.size)
		return head->raw.disp.offset;
	return head->raw.imm[0].size ? head->raw.imm[0].offset : head->length;
}

static void remember(const uint8_t *bytes, unsigned size, const struct instruction *instruction)
{
	if (node_count + size > LEAF || known_count == LEAF)
		return;
	unsigned node = 0;
	for (unsigned i = 0; i + 1 < size; i++) {
		if (!nodes[node][bytes[i]])
			nodes[node][bytes[i]] = node_count++;
		node = nodes[node][bytes[i]];
	}
	known[known_count] = *instruction;
	if (known_effects)
		known_effects[known_count] = known_effects[LEAF];
	nodes[node][bytes[size - 1]] = LEAF | known_count++;
}

const struct instruction *decode(const uint8_t *bytes, size_t size)
{
	// rol rdi, 3; rol rdi, 13; rol rdi, 61; rol rdi, 51; xchg rbx, rbx
	static const uint8_t request[CLIENT_REQUEST_SIZE] =
		"\x48\xc1\xc7\x03\x48\xc1\xc7\x0d\x48\xc1\xc7\x3d"
		"\x48\xc1\xc7\x33\x48\x87\xdb";
	static const struct instruction whole = { sizeof(request), INSTRUCTION_CLIENT_REQUEST };
	static const struct instruction partial = { 1, INSTRUCTION_TRUNCATED };
	if (size >= 4 && bytes[1] == request[1] &&
	    memcmp(bytes, request, MIN(size, sizeof(request))) == 0)
		return size < sizeof(request) ? &partial : &whole;

	unsigned entry = 0;
	for (size_t i = 0; i < size && (entry = nodes[entry][bytes[i]]); i++) {
		if (!(entry & LEAF))
			continue;
		if (known[entry - LEAF].length <= size)
			return &known[entry - LEAF];
		break;
	}

	struct library_call call;
	host_enter_library(&call);
	unsigned key_size = classify(bytes, size, &fresh);
	host_leave_library(&call);
	if (key_size)
		remember(bytes, key_size, &fresh);
	return &fresh;
}

struct effects decode_effects(const struct instruction *decoded)
{
	if (decoded->kind >= INSTRUCTION_CLIENT_REQUEST)
		return (struct effects){ .cost = UNKNOWN_COST };
	const struct effects *effects = &known_effects[decoded == &fresh ? LEAF : decoded - known];
	return decoded->kind > INSTRUCTION_RETURN ? (struct effects){ .cost = effects->cost }
						  : *effects;
}

int32_t decode_trailing_number(const uint8_t *bytes, const struct instruction *instruction,
			       unsigned size)
{
	uint32_t value = 0;
	for (unsigned i = instruction->length - size; i < instruction->length; i++)
		value = value >> 8 | (uint32_t)bytes[i] << 24;
	return size ? (int32_t)value >> (32 - 8 * size) : 0;
}

static bool encode(const ZydisEncoderRequest *request, struct encoding *out)
{
	out->length = sizeof(out->bytes);
	return ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(request, out->bytes, &out->length));
}

static bool reencode(const uint8_t *bytes, size_t size, enum gpr address, enum gpr base,
		     struct encoding *lea, struct encoding *access)
{
	struct decoded decoded;
	ZydisEncoderRequest request;
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded.head,
						 decoded.operands)) ||
	    !ZYAN_SUCCESS(ZydisEncoderDecodedInstructionToEncoderRequest(
		    &decoded.head, decoded.operands, decoded.head.operand_count_visible, &request)))
		return false;

	for (unsigned i = 0; i < request.operand_count; i++) {
		ZydisEncoderOperand *operand = &request.operands[i];
		if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
			continue;
		ZydisEncoderRequest load = { .machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
					     .mnemonic = ZYDIS_MNEMONIC_LEA,
					     .operand_count = 2 };
		load.operands[0].type = ZYDIS_OPERAND_TYPE_REGISTER;
		load.operands[0].reg.value = ZYDIS_REGISTER_RAX + address;
		load.operands[1] = *operand;
		load.operands[1].mem.size = decoded.head.address_width / 8;

		operand->mem.base = ZYDIS_REGISTER_RAX + address;
		operand->mem.index = ZYDIS_REGISTER_RAX + base;
		operand->mem.scale = 1;
		operand->mem.displacement = 0;
		request.prefixes &= ~ZYDIS_ATTRIB_HAS_SEGMENT;
		request.address_size_hint = ZYDIS_ADDRESS_SIZE_HINT_NONE;
		return encode(&load, lea) && encode(&request, access);
	}
	return false;
}

bool decode_without_gs(const uint8_t *bytes, size_t size, enum gpr address, enum gpr base,
		       struct encoding *lea, struct encoding *access)
{
	struct library_call call;
	host_enter_library(&call);
	bool done = reencode(bytes, size, address, base, lea, access);
	host_leave_library(&call);
	return done;
}
