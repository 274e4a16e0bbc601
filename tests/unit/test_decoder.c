// The decoder of common instructions, against Zydis.
#include "unit.h"

#undef fail // cmocka and the engine each have one.
#include "engine/collector.h"
#include "engine/x86/common_forms.h"
#include "engine/x86/decoded.h"

#include <stdlib.h>
#include <string.h>

struct session *session;
static ZydisDecoder decoder;

// Returns whether the form is a common one.
static bool compare(const uint8_t bytes[LONGEST_INSTRUCTION])
{
	struct instruction quick, expected;
	if (!decode_common_form(bytes, &quick))
		return false;
	struct decoded decoded = { 0 };
	bool is_valid = ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, LONGEST_INSTRUCTION,
							    &decoded.head, decoded.operands));
	if (is_valid)
		classify(&decoded, &expected);
	if (!is_valid || memcmp(&quick, &expected, sizeof(quick)) != 0) {
		print_error("for %02x %02x %02x %02x %02x %02x:\n", bytes[0], bytes[1], bytes[2],
			    bytes[3], bytes[4], bytes[5]);
		assert_true(is_valid);
		assert_memory_equal(&quick, &expected, sizeof(quick));
	}
	return true;
}

// Tries every opcode and ModRM byte after the start, with random bytes after them.
static size_t compare_all_after(const uint8_t *start, size_t size, uint64_t *seed)
{
	uint8_t bytes[LONGEST_INSTRUCTION] = { 0 };
	memcpy(bytes, start, size);
	size_t common = 0;
	for (unsigned pair = 0; pair <= UINT16_MAX; pair++) {
		bytes[size] = pair >> 8;
		bytes[size + 1] = pair;
		bytes[size + 2] = random_below(seed, 256);
		bytes[size + 3] = random_below(seed, 256);
		common += compare(bytes);
	}
	return common;
}

static void every_common_form_is_what_zydis_says(void **state)
{
	static const uint8_t prefixes[] = { 0, 0x66, 0xf3 };
	uint64_t seed = 1;
	size_t common = 0;
	for (size_t prefix = 0; prefix < sizeof(prefixes); prefix++) {
		for (unsigned rex = 0x3f; rex < 0x50; rex++) {
			uint8_t start[3] = { prefixes[prefix] };
			size_t size = prefix != 0;
			if (rex >= 0x40)
				start[size++] = rex;
			common += compare_all_after(start, size, &seed);
			start[size++] = 0x0f;
			common += compare_all_after(start, size, &seed);
		}
	}
	assert_true(common > 1000000);
}

static void random_bytes_are_what_zydis_says_or_are_left_to_it(void **state)
{
	uint64_t seed = 2;
	for (unsigned round = 0; round < 200000; round++) {
		uint8_t bytes[LONGEST_INSTRUCTION];
		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = random_below(&seed, 256);
		compare(bytes);
	}
}

int main(void)
{
	session = calloc(1, offsetof(struct session, mailbox)); // Only the settings are read.
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_common_form_is_what_zydis_says),
		cmocka_unit_test(random_bytes_are_what_zydis_says_or_are_left_to_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
