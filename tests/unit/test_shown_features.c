// What cpuid shows of a processor that has everything. The bits are those of Intel's manual.
#include "unit.h"

#include "engine/x86/shown_features.h"

#include <stdbool.h>

enum {
	EAX,
	EBX,
	ECX,
	EDX
};

static bool is_shown(uint32_t leaf, uint32_t subleaf, unsigned which, unsigned bit)
{
	uint32_t registers[4] = { ~0u, ~0u, ~0u, ~0u };
	cpuid_hide_undecodable(leaf, subleaf, registers);
	return registers[which] >> bit & 1;
}

static void sets_that_the_decoder_lacks_are_hidden(void **state)
{
	assert_false(is_shown(7, 1, EAX, 0));  // SHA512
	assert_false(is_shown(7, 1, EAX, 2));  // SM4
	assert_false(is_shown(7, 1, EAX, 7));  // CMPccXADD
	assert_false(is_shown(7, 1, EAX, 21)); // AMX-FP16
	assert_false(is_shown(7, 1, EAX, 23)); // AVX-IFMA
	assert_false(is_shown(7, 1, EDX, 4));  // AVX-VNNI-INT8
	assert_false(is_shown(7, 1, EDX, 5));  // AVX-NE-CONVERT
	assert_false(is_shown(7, 1, EDX, 19)); // AVX10
	assert_false(is_shown(7, 1, EDX, 21)); // APX
}

static void older_sets_stay(void **state)
{
	assert_true(is_shown(7, 0, EBX, 5));  // AVX2
	assert_true(is_shown(7, 0, EBX, 16)); // AVX-512
	assert_true(is_shown(7, 1, EAX, 4));  // AVX-VNNI
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sets_that_the_decoder_lacks_are_hidden),
		cmocka_unit_test(older_sets_stay),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
