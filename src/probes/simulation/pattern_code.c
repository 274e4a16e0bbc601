#include "probes/simulation/pattern_code.h"

#include "engine/layout.h"
#include "engine/x86/exits.h"
#include "engine/x86/trampolines.h"
#include "probes/simulation/address.h"
#include "probes/simulation/simulators.h"
#include "probes/simulation/string_cost.h"

static uint32_t first_site; // Of the instruction in hand.

static void emit_save_vector(unsigned number, unsigned size, int32_t offset)
{
	if (number == XMM_SCRATCH || number == XMM_TOTAL) {
		for (int32_t at = 0; at < (int32_t)size; at += 8) {
			emit_op(MOV_LOAD, R10,
				in_slot(SLOT_BORROWED + 64 * ((int32_t)number - XMM_SCRATCH) + at));
			emit_op(MOV_STORE, R10, in_slot(offset + at));
		}
	} else if (size > 32 || number > XMM_TOTAL) {
		emit_move_512(VMOVDQA_STORE, number, offset);
	} else {
		emit_vex(VMOVDQA_STORE | (size > 16 ? OP_256 : 0), number, 0, in_slot(offset));
	}
}

static void emit_save_lanes(const struct effects *effects)
{
	if (effects->pattern == PATTERN_GATHER_EVEX) // kmovw gs:[mask], k
		emit_vex(OP_0F | 0x91, effects->mask_register, 0,
			 in_slot(SIMULATORS_OFFSET(operands.mask)));
	else
		emit_save_vector(effects->mask_register, effects->lanes * effects->uses[0].size,
				 SIMULATORS_OFFSET(operands.mask));
	if (effects->pattern != PATTERN_MASKED)
		emit_save_vector(effects->index_register, effects->lanes * effects->index_size,
				 SIMULATORS_OFFSET(operands.indexes));
}

static enum string_operation operation_of(const struct effects *string)
{
	if (string->uses[string->use_count - 1].action == MEMORY_READ)
		return STRING_OTHER;
	return string->use_count == 2 ? STRING_COPY : STRING_FILL;
}

static uint32_t new_sites(const struct builder *builder, struct load_traits load)
{
	const struct effects *effects = &builder->effects[builder->index];
	uint32_t number = 0;
	for (unsigned i = 0; i < effects->use_count; i++) {
		const struct memory_use *use = &effects->uses[i];
		struct access_site site = {
			.size = use->size,
			.kind = access_of_operand(builder, builder->index, i).kind,
			.is_last = i + 1 == effects->use_count,
			.load = load,
			.pattern = effects->pattern,
			.lanes = { effects->lanes, effects->index_size, use->scale },
		};
		if (effects->pattern == PATTERN_STRING) {
			site.string.base = use->base;
			site.string.short_address = use->short_address;
			site.string.operation = operation_of(effects);
			site.string.iteration_cost = effects->cost.throughput;
		}
		number = sites_add(builder->fragment, builder->index, site);
	}
	return number + 1 - effects->use_count;
}

bool pattern_is_simulated(const struct builder *builder)
{
	const struct simulation *simulation = &session->settings.simulation;
	enum access_pattern pattern = builder->effects[builder->index].pattern;
	return pattern == PATTERN_STRING ? simulation_follows_strings(simulation)
					 : pattern && simulation_tests_accesses(simulation);
}

void pattern_emit_saving(const struct builder *builder, struct load_traits load)
{
	const struct effects *effects = &builder->effects[builder->index];
	struct access access = access_of_operand(builder, builder->index, 0);
	first_site = new_sites(builder, load);
	emit_store_u32(in_slot(SIMULATORS_OFFSET(operands.site)), first_site);
	if (effects->pattern == PATTERN_STRING) {
		emit_op(MOV_STORE, RCX, in_slot(SIMULATORS_OFFSET(operands.count)));
		emit_load_constant(R10, 0);
		address_emit_add_segment(access.use.segment);
	} else {
		address_emit(&access.use, access.displacement);
	}
	emit_op(MOV_STORE, R10, in_slot(SIMULATORS_OFFSET(operands.address)));
	if (effects->lanes)
		emit_save_lanes(effects);
}

void pattern_emit_simulation(void)
{
	exits_emit_jump_to(trampoline_simulate_pattern);
	access_sites[first_site].resume = emit_cursor - (uint8_t *)CACHE_START;
}
