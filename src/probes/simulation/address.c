#include "probes/simulation/address.h"

#include "engine/x86/reserved.h"

static void emit_add_extra(const struct memory_use *use)
{
	static const unsigned loads[] = { MOVZX8, MOVSX16, MOVSXD, MOV_LOAD };
	unsigned load = loads[__builtin_ctz(use->extra_size)];
	emit_op(load, R9, in_register(reserved_read(use->extra, R9)));
	if (use->extra_size > 1)
		EMIT_BYTES(0x49, 0xc1, 0xf9, 3); // sar r9, 3
	emit_op(ADD_LOAD, R10, in_register(R9));
}

void address_emit_add_segment(enum segment segment)
{
	if (segment)
		emit_op(ADD_LOAD, R10,
			in_slot(segment == SEGMENT_FS ? SLOT_GUEST_FS : SLOT_GUEST_GS));
}

void address_emit(const struct memory_use *use, int64_t displacement)
{
	if (use->base == NO_GPR && use->index == NO_GPR) {
		emit_load_constant(R10, displacement);
	} else {
		struct operand operand =
			at_base(reserved_read(use->base, R10), (int32_t)displacement);
		operand.index = reserved_read(use->index, R9);
		operand.scale = use->scale;
		operand.short_address = use->short_address;
		emit_op(LEA, R10, operand);
	}
	if (use->extra != NO_GPR)
		emit_add_extra(use);
	address_emit_add_segment(use->segment);
}
