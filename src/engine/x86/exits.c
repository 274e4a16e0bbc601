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

const uint8_t *exits_emit_thunk(uint32_t thunk, const void *next)
{
	const uint8_t *miss = emit_cursor;
	if (next == trampoline_lookup_miss)
		exits_emit_jump_to(trampoline_lookup_miss);
	else
		emit_jump(next);
	emit_align(16);

	const uint8_t *entry = emit_cursor;
	emit_vex(VMOVQ_LOAD, XMM_SCRATCH, 0, in_slot(SLOT_TARGET)); // vmovq xmm14, gs:[target]
	emit_vex(VPCMPEQQ, XMM_SCRATCH, XMM_SCRATCH, at_address((uint64_t)cache_thunk_key(thunk)));
	emit_vex(VMOVD_TO_GPR, XMM_SCRATCH, 0, in_register(RCX)); // vmovd ecx, xmm14
	emit_short_jump_back(JRCXZ, miss);
	return entry;
}

void exits_end_thunk(void)
{
	emit_unspill(0, RCX);
}

void exits_undo_registers(const struct exit *exit, struct cpu *cpu, const struct slot *slot)
{
	if (exit->kind == EXIT_LOOP)
		cpu->gpr[RCX]++;
	if (exit->kind == EXIT_CHAINED_CALL)
		cpu->gpr[RCX] = slot->spill[0];
	if (exit->kind == EXIT_CALL || exit->kind == EXIT_CHAINED_CALL ||
	    exit->kind == EXIT_HASHED_CALL)
		cpu->gpr[RSP] += 8;
}

uint32_t exits_arc_in_hand(void)
{
	uint64_t arc_offset;
	__asm__ volatile("vpextrq $1, %%xmm14, %0" : "=r"(arc_offset));
	return arc_offset / sizeof(struct call_record);
}
