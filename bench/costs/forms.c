// Prints an encoding of every form of every instruction that Zydis knows, some of them many times:
// the mnemonic, the operands, the width, 1 if it has no ModRM byte, and the bytes.
#include "engine/x86/cost_form.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static ZydisDecoder decoder;

static void print_form(const uint8_t *bytes)
{
	ZydisDecodedInstruction head;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, ZYDIS_MAX_INSTRUCTION_LENGTH,
						 &head, operands)) ||
	    head.attributes & (ZYDIS_ATTRIB_HAS_LOCK | ZYDIS_ATTRIB_HAS_SEGMENT) ||
	    head.encoding == ZYDIS_INSTRUCTION_ENCODING_XOP)
		return;
	struct cost_form form = cost_form_of(&head, operands);
	printf("%s,%s,%u,%d,", ZydisMnemonicGetString(head.mnemonic), form.operands, form.width,
	       !(head.attributes & ZYDIS_ATTRIB_HAS_MODRM));
	for (unsigned i = 0; i < head.length; i++)
		printf(" %u", bytes[i]);
	putchar('\n');
}

// Operands in different registers come first, since `xor eax, eax` and its like cost less.
static void print_opcodes(const void *start, size_t size)
{
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH] = { 0 };
	memcpy(bytes, start, size);
	bytes[size + 2] = 0x1a; // [rdx+rbx], or an immediate.
	for (unsigned opcode = 0; opcode < 256; opcode++) {
		bytes[size] = opcode;
		for (unsigned reg = 0; reg < 8; reg++) {
			for (unsigned rm = 8; rm--;) {
				bytes[size + 1] = 0xc0 | reg << 3 | rm;
				print_form(bytes);
			}
			bytes[size + 1] = reg << 3 | 4;
			print_form(bytes);
		}
	}
}

static void print_legacy(void)
{
	static const char *const prefixes[] = { "",	    "\x48",	"\x66", "\x66\x48",
						"\xf2",	    "\xf2\x48", "\xf3", "\xf3\x48",
						"\x66\xf2", "\x66\xf3", "\x67" };
	static const char *const maps[] = { "", "\x0f", "\x0f\x38", "\x0f\x3a" };
	for (size_t prefix = 0; prefix < sizeof(prefixes) / sizeof(*prefixes); prefix++) {
		for (size_t map = 0; map < sizeof(maps) / sizeof(*maps); map++) {
			char start[8];
			print_opcodes(start, sprintf(start, "%s%s", prefixes[prefix], maps[map]));
		}
	}
}

// `middle` has the bit W, the extra register and the implied prefix.
static void print_vector_forms(uint8_t map, uint8_t middle, bool is_evex)
{
	for (uint8_t length = 0; length < 2 && !is_evex; length++)
		print_opcodes((uint8_t[]){ 0xc4, 0xe0 | map, middle | length << 2 }, 3);
	for (uint8_t length = 0; length < 3 && is_evex; length++)
		for (uint8_t mask = 0; mask < 2; mask++)
			print_opcodes(
				(uint8_t[]){ 0x62, 0xf0 | map, middle | 4, length << 5 | 8 | mask },
				4);
}

static void print_vector(bool is_evex)
{
	// The extra register is the fifth, or there is none; W is clear or set.
	static const uint8_t middles[] = { 0x50, 0x78, 0xd0, 0xf8 };
	for (uint8_t map = 1; map <= 3; map++)
		for (size_t i = 0; i < sizeof(middles); i++)
			for (uint8_t prefix = 0; prefix < 4; prefix++)
				print_vector_forms(map, middles[i] | prefix, is_evex);
}

int main(void)
{
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
	print_legacy();
	print_vector(false);
	print_vector(true);
}
