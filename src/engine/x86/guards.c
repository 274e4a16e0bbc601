#include "engine/x86/guards.h"

#include <cpuid.h>

// `loop` jumps unless rcx is 1, so that "equal" needs no taken branch. Only AMD makes it quick.
static bool uses_loop;

void guards_start(void)
{
	unsigned eax, ebx, ecx, edx;
	__cpuid(0, eax, ebx, ecx, edx);
	uses_loop = ebx == signature_AMD_ebx;
}

static void emit_add(enum gpr from, int64_t amount)
{
	if (amount || from != RCX)
		emit_op(LEA, RCX, at_base(from, (int32_t)amount)); // lea rcx, [from+amount]
}

void guard_emit_compare(enum gpr gpr, uint64_t expected)
{
	int64_t amount = (int64_t)(uses_loop - expected);
	if (amount == (int32_t)amount) {
		emit_add(gpr, amount);
	} else if (gpr != RCX) {
		emit_load_constant(RCX, amount);
		// lea rcx, [rcx+gpr]
		emit_op(LEA, RCX, (struct operand){ .base = RCX, .index = gpr });
	} else {
		// With no second register, the halves are taken off in turn.
		int32_t low = (int32_t)-expected;
		emit_add(RCX, low);
		EMIT_BYTES(0x48, 0x0f, 0xc9); // bswap rcx
		int64_t high = (int64_t)__builtin_bswap64(expected + low) - uses_loop;
		for (; high > INT32_MAX; high -= INT32_MAX)
			emit_add(RCX, -INT32_MAX);
		emit_add(RCX, -high);
	}
}

void guard_emit_compare_ecx(uint32_t expected)
{
	emit_op(LEA & ~OP_W, RCX, at_base(RCX, (int32_t)(uses_loop - expected)));
}

size_t guard_branch_size(void)
{
	return (uses_loop ? 5 : 2) + JUMP_SIZE;
}

void guard_emit_branch(const void *unequal)
{
	if (uses_loop) // A jump that is too far for `loop` hides in the operand of a nop.
		EMIT_BYTES(LOOP, 3, 0x0f, 0x1f, 0x84);
	else
		EMIT_BYTES(JRCXZ, JUMP_SIZE);
	emit_unaligned_jump(unequal);
}

void guard_emit_branch_back(const uint8_t *unequal)
{
	if (!uses_loop)
		EMIT_BYTES(JRCXZ, 2);
	emit_short_jump_back(uses_loop ? LOOP : JMP_SHORT, unequal);
}
