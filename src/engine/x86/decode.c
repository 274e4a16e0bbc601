#include "engine/x86/decoded.h"

#include "engine/collector.h"
#include "engine/x86/common_forms.h"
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
static unsigned ask_zydis(const uint8_t *bytes, size_t size, struct instruction *out)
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

	classify(&decoded, out);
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
	if (size >= 4 && bytes[3] == request[3] && bytes[1] == request[1] &&
	    memcmp(bytes, request, MIN(size, sizeof(request))) == 0)
		return size < sizeof(request) ? &partial : &whole;
	if (size >= LONGEST_INSTRUCTION && !known_effects && decode_common_form(bytes, &fresh))
		return &fresh;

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
	unsigned key_size = ask_zydis(bytes, size, &fresh);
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
