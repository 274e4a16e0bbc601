// The caller switches stacks itself, so that a real call and return, which the processor predicts,
// lead to the function and back. They pass through a routine that saves the registers.
#include "probes/simulation/callout.h"

#include "engine/cache/cache.h"
#include "engine/cache/saved_state.h"
#include "engine/collector.h"
#include "engine/x86/trampolines.h"
#include "runtime/memory.h"

#include <string.h>

#define ROUTINE_SIZE 128

static struct routine {
	callout_function *function;
	const uint8_t *code;
} routines[12];

SAVED_STATE
{
	SAVED_VALUE(routines);
}

static void emit_call_of(const void *target)
{
	emit_load_constant(RAX, (uint64_t)target);
	emit_op(GROUP_FF, FF_CALL, in_register(RAX)); // call rax
}

// The direction flag may be set: the simulators use no string instruction.
static const uint8_t *emit_routine(callout_function *function, bool keeps_flags)
{
	static const enum gpr saved[] = { RAX, RCX, RDX, RSI, RDI, R8, R9 };
	struct aside routine = cache_begin_cold_code(ROUTINE_SIZE);
	for (size_t i = 0; i < COUNT_OF(saved); i++)
		emit_push(saved[i]);
	emit_op(MOV_LOAD, RDI, in_slot(SLOT_ADDRESS));
	emit_op(MOV_LOAD, RSI, at_base(RSP, 8 * (COUNT_OF(saved) + 1))); // The record.
	emit_op(MOV_LOAD, RDX, in_register(R10));
	if (keeps_flags)
		EMIT_BYTES(0x9f, 0x0f, 0x90, 0xc0, 0x50); // lahf; seto al; push rax
	emit_op(MOV_STORE, R11, in_slot(SLOT_CLOCK));
	emit_call_of(function);
	emit_op(MOV_LOAD, R11, in_slot(SLOT_CLOCK));

	emit_op(0x83, ARITHMETIC_CMP, in_slot(SLOT_ATTENTION)); // cmp dword gs:[attention], 0
	emit_byte(0);
	uint8_t *needs_attention = emit_short_jump(JNE_SHORT);
	const uint8_t *ending = emit_cursor;
	if (keeps_flags)
		EMIT_BYTES(0x58, 0x04, 0x7f, 0x9e); // pop rax; add al, 127; sahf
	for (size_t i = COUNT_OF(saved); i--;)
		emit_pop(saved[i]);
	emit_byte(RET);
	emit_short_target(needs_attention);
	emit_call_of(trampoline_step_again);
	emit_short_jump_back(JMP_SHORT, ending);
	emit_end_aside(routine);
	return routine.start;
}

const uint8_t *callout_routine(callout_function *function, bool keeps_flags)
{
	struct routine *routine = routines;
	while (routine->function && routine->function != function)
		routine++;
	INVARIANT(routine + 1 < routines + COUNT_OF(routines));
	if (!routine->function)
		*routine = (struct routine){ function, emit_routine(function, keeps_flags) };
	return routine->code;
}

void callout_emit(const uint8_t *routine, uint64_t record)
{
	emit_op(MOV_LOAD, R9, in_register(RSP));      // mov r9, rsp
	emit_op(MOV_LOAD, RSP, in_slot(SLOT_THREAD)); // mov rsp, gs:[thread]
	emit_byte(0x68);			      // push record
	emit_u32(record);
	if (record > INT32_MAX)
		emit_store_u32(at_base(RSP, sizeof(uint32_t)), record >> 32);
	emit_byte(0xe8); // call routine
	emit_u32(routine - (emit_cursor + sizeof(uint32_t)));
	emit_op(MOV_LOAD, RSP, in_register(R9)); // mov rsp, r9
}

void callout_forget_code(void)
{
	memset(routines, 0, sizeof(routines));
}
