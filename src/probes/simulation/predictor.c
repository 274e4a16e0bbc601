// Each side of a conditional branch has code of its own, so the outcome is a constant there. None
// of this code branches, or changes the flags.
#include "probes/simulation/predictor.h"

#include "engine/layout.h"
#include "engine/x86/probe_code.h"
#include "engine/x86/reserved.h"
#include "probes/flow.h"
#include "probes/simulation/simulators.h"
#include "probes/simulation/totals.h"

#define COUNTER_STATES 4

struct transition {
	_Alignas(32) struct counter mispredictions; // To add to a pair of events.
	uint8_t next;				    // The offset of the next state's row.
};

// By outcome and state.
static struct transition (*const transitions)[COUNTER_STATES] = (void *)PREDICTOR_TABLE;

void predictor_start(void)
{
	for (int taken = 0; taken < 2; taken++) {
		for (int state = 0; state < COUNTER_STATES; state++) {
			int next =
				taken ? state + (state < COUNTER_STATES - 1) : state - (state > 0);
			transitions[taken][state] = (struct transition){
				{ (state >= COUNTER_STATES / 2) != taken },
				next * sizeof(struct transition),
			};
		}
	}
}

// The offset in the slot of a new pair of counters for the branch's mispredictions.
static int32_t new_counters(uint32_t fragment, uint32_t position)
{
	return flow_counter_offset(
		totals_new_counters(fragment, position, EVENT_CONDITIONAL_MISSES));
}

void probe_emit_outcome(uint32_t fragment, uint32_t position, bool taken)
{
	if (!branch_is_predicted())
		return;
	uint64_t row = cache_address_of(fragment, position) % (1 << PREDICTOR_ADDRESS_BITS);
	struct operand history = in_slot(SIMULATORS_OFFSET(predictor.history));
	struct operand counter =
		in_slot_at(R10, SIMULATORS_OFFSET(predictor.counters) + 256 * (int32_t)row);
	int32_t table = (int32_t)(uintptr_t)transitions[taken];
	const int32_t sums[] = { new_counters(fragment, position),
				 SLOT_EVENTS + 8 * EVENT_CONDITIONAL_MISSES };

	emit_op(MOVZX8, R10, history); // movzx r10d, gs:[history]
	emit_op(MOVZX8, R9, counter);  // movzx r9d, gs:[counters+r10]
	for (unsigned i = 0; i < 2; i++) {
		emit_vex(VMOVDQA_LOAD, XMM_SCRATCH, 0, at_base(R9, table));
		flow_emit_accumulate(XMM_SCRATCH, in_slot(sums[i]));
	}
	emit_op(MOVZX8, R9, at_base(R9, table + (int32_t)offsetof(struct transition, next)));
	emit_op(MOV8_STORE, R9, counter); // mov gs:[counters+r10], r9b
	// lea r10, [2*r10+2*taken]
	emit_op(LEA, R10, (struct operand){ 2l * taken, .base = R10, .index = R10 });
	emit_op(MOV8_STORE, R10, history); // mov gs:[history], r10b
}

// A branch that comes to the engine runs this code twice. The second time it is predicted rightly,
// so nothing is counted again.
void probe_emit_indirect(struct builder *builder, uint64_t address)
{
	if (!branch_is_predicted())
		return;
	struct operand predicted = in_slot(SIMULATORS_OFFSET(predictor.targets) +
					   8 * (int32_t)(address % INDIRECT_TARGETS));
	const int32_t sums[] = { new_counters(builder->fragment, builder->index) + 8,
				 SLOT_EVENTS + 8 * EVENT_INDIRECT_MISSES };

	reserved_take(builder);
	emit_vex(VMOVD_FROM_GPR | OP_W, XMM_SCRATCH, 0, in_register(RCX)); // vmovq xmm14, rcx
	emit_vex(VPCMPEQQ, XMM_SCRATCH, XMM_SCRATCH, predicted);
	emit_op(MOV_STORE, RCX, predicted);
	emit_vex(VMOVD_TO_GPR | OP_W, XMM_SCRATCH, 0, in_register(R10)); // r10 = -1 if it was right
	for (unsigned i = 0; i < 2; i++) {
		emit_op(MOV_LOAD, R9, in_slot(sums[i]));
		emit_op(LEA, R9, (struct operand){ 1, .base = R9, .index = R10 });
		emit_op(MOV_STORE, R9, in_slot(sums[i]));
	}
}
