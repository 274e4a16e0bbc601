#include "engine/x86/reserved.h"

#include "engine/mode.h"

#define FLAG_OVERFLOW_BIT 11

static struct operand cell_of(enum gpr gpr)
{
	return in_slot(SLOT_RESERVED + 8 * ((int)gpr - R9));
}

// Recent processors pass a stored value straight on to a load that has a base register. Without
// one, that takes seven cycles.
static void emit_reload(unsigned opcode, enum gpr gpr, struct operand cell)
{
	emit_load_constant(gpr, cell.displacement);
	emit_op(opcode, gpr, in_slot_at(gpr, 0));
}

void reserved_take(struct builder *builder)
{
	builder->lent_gprs = 0;
}

enum gpr reserved_read(enum gpr gpr, enum gpr scratch)
{
	if (gpr < R9 || gpr > R11)
		return gpr;
	emit_reload(MOV_LOAD, scratch, cell_of(gpr));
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

static void restore_flags(struct builder *builder)
{
	if (!builder->flags_parked)
		return;
	reserved_take(builder);
	emit_op(MOV_LOAD, R10, in_register(RAX));		  // mov r10, rax
	emit_reload(MOV32_LOAD, RAX, in_slot(SLOT_PARKED_FLAGS)); // mov eax, gs:[flags]
	EMIT_BYTES(0x04, 0x7f, 0x9e);				  // add al, 127; sahf
	emit_op(MOV_LOAD, RAX, in_register(R10));		  // mov rax, r10
	builder->flags_parked = false;
}

enum gpr reserved_scratch(void)
{
	return mode_simulates() ? R9 : R11;
}

enum gpr reserved_top(void)
{
	emit_op(MOV_LOAD, reserved_scratch(), in_slot(SLOT_TOP));
	return reserved_scratch();
}

void reserved_prepare_exit(struct builder *builder)
{
	restore_flags(builder);
	// Only a plain conditional branch has no use for the scratch registers.
	if (mode_simulates() || !builder->step ||
	    builder->step->instruction.kind != INSTRUCTION_BRANCH)
		reserved_take(builder);
}

void reserved_prepare(struct builder *builder)
{
	if (!is_straight(&builder->step->instruction))
		reserved_prepare_exit(builder);
	else if (builder->flags_parked && builder->effects[builder->index].touches_flags)
		restore_flags(builder);
}

// Masks of the reserved registers.
struct use {
	unsigned read, written;
};

static struct use use_of(const struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	const struct effects *effects = &builder->effects[builder->index];
	const unsigned three = 1 << R9 | 1 << R10 | 1 << R11;
	if (mode_simulates())
		return (struct use){ effects->gprs_read & three, effects->gprs_written & three };
	return (struct use){ instruction->gprs & 1 << R11, instruction->gprs_written & 1 << R11 };
}

// A clock that came back from memory would hold up every later test.
static bool keeps_clock_in_r10(const struct builder *builder)
{
	struct use use = use_of(builder);
	return is_straight(&builder->step->instruction) && !((use.read | use.written) >> R10 & 1);
}

static bool can_fault(const struct instruction *instruction)
{
	return !(instruction->traits & (TRAIT_KILLS_FLAGS | TRAIT_IGNORES_FLAGS));
}

void reserved_lend(struct builder *builder)
{
	struct use use = use_of(builder);
	if (mode_simulates() && (use.read | use.written) >> R11 & 1) {
		if (!keeps_clock_in_r10(builder) || can_fault(&builder->step->instruction))
			emit_op(MOV_STORE, R11, in_slot(SLOT_CLOCK));
		builder->position->parks_clock = true;
		if (keeps_clock_in_r10(builder)) {
			emit_op(MOV_LOAD, R10, in_register(R11));
			builder->lent_gprs &= ~(1 << R10);
		}
	}
	for (unsigned absent = use.read & ~builder->lent_gprs; absent; absent &= absent - 1)
		emit_reload(MOV_LOAD, __builtin_ctz(absent), cell_of(__builtin_ctz(absent)));
	builder->lent_gprs |= use.read | use.written;
}

void reserved_reclaim(struct builder *builder)
{
	for (unsigned written = use_of(builder).written; written; written &= written - 1)
		emit_op(MOV_STORE, __builtin_ctz(written), cell_of(__builtin_ctz(written)));
	if (builder->position->parks_clock) {
		emit_op(MOV_LOAD, R11,
			keeps_clock_in_r10(builder) ? in_register(R10) : in_slot(SLOT_CLOCK));
		builder->lent_gprs &= ~(1 << R11);
	}
	if (!is_straight(&builder->step->instruction))
		reserved_prepare_exit(builder);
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
