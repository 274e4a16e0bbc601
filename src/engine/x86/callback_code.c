#include "engine/callbacks.h"

#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/x86/builder.h"

// The top frame is the selector's, and the one under it runs shared code. The loop goes down to the
// first frame that does not, which it knows by the idle flag of the frame's callee.
void callbacks_emit_selection(const struct builder *builder)
{
	uint32_t shared =
		context_scope(session->scopes[context_scope(builder->version.context)].payer);
	emit_spill(0, RCX);
	emit_save_flags();
	emit_op(MOV_STORE, RAX, in_slot(SLOT_SAVED));
	emit_op(MOV_LOAD, RCX, in_slot(SLOT_TOP)); // mov rcx, gs:[top]

	const uint8_t *loop = emit_cursor;
	emit_op(LEA, RCX, at_base(RCX, -FRAME_SIZE));			// lea rcx, [rcx-size]
	emit_op(MOV32_LOAD, RAX, at_base(RCX, FRAME_ARC - FRAME_SIZE)); // mov eax, [rcx-size+arc]
	emit_arithmetic(ARITHMETIC_AND, RAX, -(int)sizeof(struct call_record));
	emit_op(MOV32_LOAD, RAX, at_base(RAX, CALL_RECORDS + CALL_RECORD_IDLE));
	emit_arithmetic(ARITHMETIC_CMP, RAX, (int32_t)(SLOT_IDLE + shared));
	emit_short_jump_back(JE_SHORT, loop);

	emit_op(MOV32_LOAD, RCX, at_base(RCX, FRAME_ARC));		   // mov ecx, [rcx+arc]
	EMIT_BYTES(0xc1, 0xe9, __builtin_ctz(sizeof(struct call_record))); // shr ecx, size
	emit_op(MOV_LOAD, RAX, in_slot(SLOT_SAVED));
	emit_restore_flags();
	emit_op(MOV_STORE, RCX, in_slot(SLOT_TARGET));
	branch_emit_lookup(branch_new_exit(builder, EXIT_SELECT, 0), FF_JMP);
}
