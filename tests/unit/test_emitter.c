// The emitter's code, as Zydis decodes it, and its refusal of what does not fit.
#include "unit.h"

#undef fail // cmocka and the engine each have one.
#include "engine/collector.h"
#include "engine/x86/emit.h"

#include <Zydis/Zydis.h>

#define ROUNDS 20000

static _Alignas(64) uint8_t code[1024];
static ZydisDisassembledInstruction decoded;

void fail_with(int status, const char *format, ...)
{
	mock_assert(false, format, __FILE__, __LINE__);
	__builtin_trap();
}

// Returns where the next instruction starts.
static const uint8_t *decode_at(const uint8_t *start)
{
	assert_true(ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, (uint64_t)start,
						       start, emit_cursor - start, &decoded)));
	return start + decoded.info.length;
}

static uint64_t address_in(unsigned operand)
{
	ZyanU64 address = 0;
	ZydisCalcAbsoluteAddress(&decoded.info, &decoded.operands[operand], decoded.runtime_address,
				 &address);
	return address;
}

static unsigned below(unsigned limit)
{
	static uint64_t state = 1;
	state = state * 6364136223846793005 + 1442695040888963407;
	return (state >> 33) % limit;
}

static ZydisRegister zydis_name(enum gpr gpr)
{
	return gpr == NO_GPR ? ZYDIS_REGISTER_NONE : ZYDIS_REGISTER_RAX + gpr;
}

static void random_operands_decode_as_they_were_given(void **state)
{
	static const int32_t displacements[] = { 0, 1, 127, 128, -128, -129, INT32_MAX, INT32_MIN };
	for (int round = 0; round < ROUNDS; round++) {
		struct operand operand = at_base(below(NO_GPR + 1), displacements[below(8)]);
		unsigned reg = below(16), index = below(16), is_vector = below(2);
		operand.index = index == RSP ? NO_GPR : index;
		operand.scale = index == RSP ? 0 : below(4);
		emit_cursor = code;
		if (is_vector)
			emit_vex(VMOVDQA_LOAD, reg, 0, operand);
		else
			emit_op(MOV_LOAD, reg, operand);

		assert_ptr_equal(decode_at(code), emit_cursor);
		const ZydisDecodedOperandMem *memory = &decoded.operands[1].mem;
		assert_int_equal(decoded.operands[0].reg.value,
				 is_vector ? ZYDIS_REGISTER_XMM0 + reg : zydis_name(reg));
		assert_int_equal(memory->base, zydis_name(operand.base));
		assert_int_equal(memory->index, zydis_name(operand.index));
		assert_int_equal(memory->scale, index == RSP ? 0 : 1 << operand.scale);
		assert_int_equal(memory->disp.value, operand.displacement);
	}
}

static void a_patch_never_crosses_a_fetch_block(void **state)
{
	for (int offset = 0; offset < 64; offset++) {
		const uint8_t *next = emit_cursor = code + offset;
		uint8_t *patch = emit_jump(code);
		patch_branch(patch, code + 500);
		assert_true((uintptr_t)patch % 32 <= 28);
		while (next < emit_cursor)
			next = decode_at(next);
		assert_int_equal(address_in(0), (uint64_t)code + 500);
	}
}

static void a_short_jump_reaches_127_bytes_ahead_and_no_further(void **state)
{
	emit_cursor = code;
	uint8_t *jump = emit_short_jump(JRCXZ);
	emit_padding(127);
	emit_short_target(jump);
	decode_at(code);
	assert_int_equal(address_in(0), (uint64_t)emit_cursor);
	emit_padding(1);
	expect_assert_failure(emit_short_target(jump));
}

static void a_short_jump_reaches_128_bytes_back_and_no_further(void **state)
{
	emit_cursor = code + 126;
	emit_short_jump_back(JRCXZ, code);
	decode_at(code + 126);
	assert_int_equal(address_in(0), (uint64_t)code);
	emit_cursor = code + 127;
	expect_assert_failure(emit_short_jump_back(JRCXZ, code));
}

static void a_far_target_is_refused(void **state)
{
	uint64_t far = (uint64_t)code + (1ul << 32);
	emit_cursor = code;
	expect_assert_failure(emit_jump((const void *)far));
	expect_assert_failure(emit_op(MOV_LOAD, RAX, at_address(far)));
}

static void code_aside_must_fit_its_room(void **state)
{
	emit_cursor = code;
	struct aside aside = emit_begin_aside(code + 100, 8);
	emit_padding(8);
	emit_end_aside(aside);
	assert_ptr_equal(emit_cursor, code);
	aside = emit_begin_aside(code + 100, 8);
	emit_padding(9);
	expect_assert_failure(emit_end_aside(aside));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_operands_decode_as_they_were_given),
		cmocka_unit_test(a_patch_never_crosses_a_fetch_block),
		cmocka_unit_test(a_short_jump_reaches_127_bytes_ahead_and_no_further),
		cmocka_unit_test(a_short_jump_reaches_128_bytes_back_and_no_further),
		cmocka_unit_test(a_far_target_is_refused),
		cmocka_unit_test(code_aside_must_fit_its_room),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
