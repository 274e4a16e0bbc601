// None of the emitted code changes the flags.
#include "probes/cycles/path_predictor.h"

#include "engine/mode.h"
#include "engine/x86/guards.h"
#include "engine/x86/probe_code.h"
#include "engine/x86/reserved.h"
#include "probes/cycles/machine.h"
#include "probes/simulation/callout.h"
#include "probes/simulation/simulators.h"
#include "probes/simulation/totals.h"
#include "runtime/memory.h"

#define FIELD(name) SIMULATORS_OFFSET(path_predictor.name)
#define WEAK 0x80 // In a tag: the next misprediction changes the prediction.
#define SURPRISE_PATH_SIZE (CALLOUT_SIZE + 24)

static void mispredict(struct slot *slot, uint32_t counter)
{
	struct path_predictor *predictor = &slot_simulators(slot)->path_predictor;
	predictor->latest_misprediction = path_predictor_time(predictor);
	counter_book(slot, counter, EVENT_MISPREDICTING, MISPREDICTION_TIME);
}

static uint8_t tag_of(uint16_t hash)
{
	return hash % (WEAK - 1) + 1;
}

static size_t first_entry_of(uint16_t hash)
{
	return hash & ~1u;
}

// Returns whether the bias was the right one.
static bool train_bias(int8_t *bias, bool is_taken)
{
	bool was_right = (*bias < 0) == is_taken;
	*bias = (int8_t)(is_taken ? MAX(*bias - 1, -2) : MIN(*bias + 1, 1));
	return was_right;
}

static void learn_outcome(struct slot *slot, uint64_t counter, uint64_t hash)
{
	struct path_predictor *predictor = &slot_simulators(slot)->path_predictor;
	size_t index = first_entry_of(hash) + (uint16_t)predictor->outcomes;
	uint8_t *entry = &predictor->tags[index], *other = &predictor->tags[index ^ 1];
	uint8_t tag = tag_of(hash);
	if (*entry == (tag | WEAK)) {
		*entry = tag;
		return;
	}
	if (*other == tag) {
		*other = tag | WEAK;
	} else if (*other == (tag | WEAK)) {
		*other = 0;
		*entry = tag | WEAK;
	} else if (train_bias(&predictor->biases[hash % COUNT_OF(predictor->biases)], index % 2)) {
		*entry = tag;
		return;
	} else {
		*entry = tag | WEAK;
	}
	mispredict(slot, counter);
}

static void learn_target(struct slot *slot, uint64_t counter, uint64_t hash)
{
	struct path_predictor *predictor = &slot_simulators(slot)->path_predictor;
	uint32_t *usual = &predictor->usual_targets[hash % COUNT_OF(predictor->usual_targets)];
	if (*usual != (uint32_t)predictor->target)
		mispredict(slot, counter);
	*usual = predictor->target;
	predictor->negated_targets[hash + (uint16_t)predictor->earlier_targets] = -*usual;
}

static void emit_learning(const struct builder *builder, callout_function *learn)
{
	emit_load_constant(R10, hash_of_code(builder->address));
	callout_emit(learn,
		     totals_new_counters(builder->fragment, builder->index, EVENT_MISPREDICTING),
		     true);
}

// The way back from a path that was begun before its end was known.
static void emit_jump_back(struct aside rest)
{
	const uint8_t *resume = emit_cursor;
	struct aside path = emit_begin_aside(rest.start, rest.limit - rest.start);
	emit_unaligned_jump(resume);
	emit_end_aside(path);
}

static void emit_conditional(const struct builder *builder)
{
	uint16_t hash = hash_of_code(builder->address);
	struct aside surprise = cache_begin_cold_code(SURPRISE_PATH_SIZE);
	emit_op(MOV_LOAD, RCX, in_register(R10));
	emit_learning(builder, learn_outcome);
	struct aside rest = { emit_cursor, surprise.limit };
	emit_end_aside(surprise);

	struct operand entry = in_slot_at(R9, FIELD(tags) + (int32_t)first_entry_of(hash));
	emit_op(MOV_LOAD, R10, in_register(RCX)); // mov r10, rcx
	emit_load_constant(RCX, 0);
	emit_op(MOV_LOAD, R9, in_slot_at(RCX, FIELD(outcomes))); // mov r9, gs:[outcomes+rcx]
	EMIT_BYTES(0x0f, 0x90 | builder->step->instruction.condition, 0xc1); // setcc cl
	EMIT_BYTES(0x66, 0x46, 0x8d, 0x0c, 0x49);			     // lea r9w, [rcx+2*r9]
	emit_op(LEA, R9, at_base(R9, 1 << PATH_BITS));			     // lea r9, [r9+one]
	emit_op(MOV_STORE, R9, in_slot(FIELD(outcomes))); // mov gs:[outcomes], r9
	emit_op(MOVZX16, R9, in_register(R9));		  // movzx r9d, r9w
	emit_op(MOVZX8, RCX, entry);			  // movzx ecx, gs:[tag]
	guard_emit_compare(RCX, tag_of(hash));
	guard_emit_branch(surprise.start);
	emit_op(MOV_LOAD, RCX, in_register(R10)); // mov rcx, r10
	emit_jump_back(rest);
}

// A pointer at a fixed place, such as a PLT stub's, hardly ever changes.
static bool has_varying_target(const struct instruction *instruction)
{
	return (instruction->kind == INSTRUCTION_JUMP_INDIRECT ||
		instruction->kind == INSTRUCTION_CALL_INDIRECT) &&
	       !(instruction->traits & TRAIT_RIP_RELATIVE);
}

// Sixteen bits of this hash have a part of each of the last six targets.
static void emit_add_earlier_target(void)
{
	emit_op(MOV32_LOAD, R9, in_slot(FIELD(earlier_targets)));
	emit_op(MOV32_LOAD, R10, in_slot(FIELD(target)));
	emit_op(LEA, R9, (struct operand){ .base = R10, .index = R9, .scale = 3 }); // r10+8*r9
	emit_op(MOV32_STORE, R9, in_slot(FIELD(earlier_targets)));
}

void path_predictor_emit(struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	bool is_conditional = instruction->kind == INSTRUCTION_BRANCH;
	if (builder->request.form == FRAGMENT_PRIVATE ||
	    (!is_conditional && !has_varying_target(instruction)))
		return;
	reserved_prepare_exit(builder);
	if (is_conditional)
		emit_conditional(builder);
	else
		emit_add_earlier_target();
}

// A branch that comes to the engine runs this code twice, and finds its target the second time.
void probe_emit_target(const struct builder *builder)
{
	if (!mode_simulates() || !session->settings.simulation.cycles ||
	    !has_varying_target(&builder->step->instruction))
		return;
	struct aside surprise = cache_begin_cold_code(SURPRISE_PATH_SIZE);
	emit_learning(builder, learn_target);
	emit_op(MOV_LOAD, R9, in_slot(FIELD(target)));
	struct aside rest = { emit_cursor, surprise.limit };
	emit_end_aside(surprise);

	struct operand entry = in_slot(FIELD(negated_targets) +
				       hash_of_code(builder->address) * (int32_t)sizeof(uint32_t));
	entry.index = RCX;
	entry.scale = __builtin_ctz(sizeof(uint32_t));
	emit_op(MOV_STORE, R9, in_slot(FIELD(target)));		// mov gs:[target], r9
	emit_op(MOVZX16, RCX, in_slot(FIELD(earlier_targets))); // movzx ecx, gs:[earlier]
	emit_op(MOV32_LOAD, RCX, entry);			// mov ecx, gs:[negated+4*rcx]
	emit_op(LEA & ~OP_W, RCX,
		(struct operand){ .base = RCX, .index = R9 }); // lea ecx, [rcx+r9]
	guard_emit_compare(RCX, 0);
	guard_emit_branch(surprise.start);
	emit_jump_back(rest);
	emit_unspill(0, RCX);
}
