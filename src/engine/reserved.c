#include "engine/reserved.h"

#include "engine/glue.h"

#define FLAG_OVERFLOW_BIT 11

static struct operand cell_of(enum gpr gpr)
{
	return in_slot(SLOT_RESERVED + 8 * ((int)gpr - R9));
}

void reserved_take(struct builder *builder)
{
	builder->lent_gprs = 0;
}

enum gpr reserved_read(enum gpr gpr, enum gpr scratch)
{
	if (gpr < R9 || gpr > R11)
		return gpr;
	emit_op(MOV_LOAD, scratch, cell_of(gpr));
	return scratch;
}

void reserved_park_flags(struct builder *builder)
{
	if (builder->flags_parked)
		return;
	reserved_take(builder);
	emit_op(MOV_LOAD, R10, in_register(RAX));	       // mov r10, rax
	EMIT_BYTES(0x9f, 0x0f, 0x90, 0xc0);		       // lahf; seto al
	emit_op(MOV32_STORE, RAX, in_slot(SLOT_PARKED_FLAGS)); // mov gs:[flags], eax
	emit_op(MOV_LOAD, RAX, in_register(R10));	       // mov rax, r10
	builder->flags_parked = true;
}

void reserved_restore_flags(struct builder *builder)
{
	if (!builder->flags_parked)
		return;
	reserved_take(builder);
	emit_op(MOV_LOAD, R10, in_register(RAX));	      // mov r10, rax
	emit_op(MOV32_LOAD, RAX, in_slot(SLOT_PARKED_FLAGS)); // mov eax, gs:[flags]
	EMIT_BYTES(0x04, 0x7f, 0x9e);			      // add al, 127; sahf
	emit_op(MOV_LOAD, RAX, in_register(R10));	      // mov rax, r10
	builder->flags_parked = false;
}

void reserved_lend(struct builder *builder)
{
	if (!glue_simulates)
		return;
	const struct effects *effects = &builder->effects[builder->index];
	// A branch may be resumed at its position, with nothing lent.
	if (!is_straight(&builder->step->instruction))
		builder->lent_gprs = 0;
	if ((effects->gprs_read | effects->gprs_written) >> R11 & 1) {
		emit_op(MOV_STORE, R11, in_slot(SLOT_CLOCK));
		builder->position->parks_clock = true;
	}
	for (enum gpr gpr = R9; gpr <= R11; gpr++)
		if ((effects->gprs_read & ~builder->lent_gprs) >> gpr & 1)
			emit_op(MOV_LOAD, gpr, cell_of(gpr));
	builder->lent_gprs |= (effects->gprs_read | effects->gprs_written) & (1 << R9 | 1 << R10);
}

void reserved_reclaim(struct builder *builder)
{
	if (!glue_simulates)
		return;
	for (enum gpr gpr = R9; gpr <= R11; gpr++)
		if (builder->effects[builder->index].gprs_written >> gpr & 1)
			emit_op(MOV_STORE, gpr, cell_of(gpr));
	if (builder->position->parks_clock)
		emit_op(MOV_LOAD, R11, in_slot(SLOT_CLOCK));
}

void reserved_repair(const struct slot *slot, const struct position *position, bool has_faulted,
		     greg_t *registers)
{
	if (position->parks_clock && has_faulted)
		registers[REG_R11] = (greg_t)slot->clock;
	if (!position->flags_parked)
		return;
	greg_t flags = (slot->parked_flags >> 8 & 0xff) | (slot->parked_flags & 1)
								  << FLAG_OVERFLOW_BIT;
	registers[REG_EFL] = (registers[REG_EFL] & ~FLAGS_ARITHMETIC) | (flags & FLAGS_ARITHMETIC);
}
