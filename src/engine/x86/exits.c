#include "engine/x86/exits.h"

#include "engine/x86/trampolines.h"

void exits_emit_stub(uint32_t exit, const void *entry_to_engine)
{
	emit_store_u32(in_slot(SLOT_EXIT), exit); // mov gs:[exit], exit
	emit_unaligned_jump(entry_to_engine);
}

void exits_emit_jump_to(const char *trampoline)
{
	emit_op(GROUP_FF, FF_JMP, at_address(cache_trampoline_pointer(trampoline)));
}

void exits_undo_registers(const struct exit *exit, struct cpu *cpu, const struct slot *slot)
{
	if (exit->kind == EXIT_LOOP)
		cpu->gpr[RCX]++;
	if (exit->kind == EXIT_CHAINED_CALL)
		cpu->gpr[RCX] = slot->spill[0];
	if (exit->kind == EXIT_INLINED_RETURN || exit->kind == EXIT_RETPOLINE)
		cpu->gpr[RSP] -= 8;
	// A tail call has replaced the return address.
	if (exit->kind == EXIT_CALL && exit->is_tail_call)
		*(uint64_t *)cpu->gpr[RSP] = cache_call_record(exit->arc)->return_address;
	else if (exit->kind == EXIT_CALL || exit->kind == EXIT_CHAINED_CALL ||
		 exit->kind == EXIT_HASHED_CALL ||
		 (exit->kind == EXIT_INLINED_CALL && !exit->is_tail_call))
		cpu->gpr[RSP] += 8;
}

uint32_t exits_arc_in_hand(void)
{
	uint64_t arc_offset;
	__asm__ volatile("vpextrq $1, %%xmm14, %0" : "=r"(arc_offset));
	return arc_offset / sizeof(struct call_record);
}
