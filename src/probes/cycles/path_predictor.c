// The emitted code keeps those flags that the program can still read.
#include "probes/cycles/path_predictor.h"

#include "engine/mode.h"
#include "engine/x86/guards.h"
#include "engine/x86/probe_code.h"
#include "engine/x86/reserved.h"
#include "probes/cycles/machine.h"
#include "probes/simulation/callout.h"
#include "probes/simulation/live_flags.h"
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
	callout_emit(callout_routine(learn, true),
		     totals_new_counters(builder->fragment, builder->index, EVENT_MISPREDICTING));
}

// The way back from a path that was begun before its end was known.
static void emit_jump_back(struct aside rest)
{
	const uint8_t *resume = emit_cursor;
	struct aside path = emit_begin_aside(rest.start, rest.limit - rest.start);
	emit_unaligned_jump(resume);
	emit_end_aside(path);
}

// Adds the branch's outcome to the history, whose last outcomes it leaves in r9. The register gets
// the outcome.
static void emit_note_outcome(const struct builder *builder, enum gpr outcome)
{
	struct operand outcomes = in_slot(FIELD(outcomes));
	emit_load_constant(outcome, 0);
	// Through a base register, the last branch's store reaches this load at once.
	emit_op(MOV_LOAD, R9, in_slot_at(outcome, FIELD(outcomes)));
	emit_op(OP_0F | 0x90 | builder->step->instruction.condition, 0,
		in_register(outcome)); // setcc
	emit_byte(0x66);	       // lea r9w, [outcome+2*r9]
	emit_op(LEA & ~OP_W, R9, (struct operand){ .base = outcome, .index = R9, .scale = 1 });
	emit_op(LEA, R9, at_base(R9, 1 << PATH_BITS)); // lea r9, [r9+one]
	emit_op(MOV_STORE, R9, outcomes);	       // mov gs:[outcomes], r9
	emit_op(MOVZX16, R9, in_register(R9));	       // movzx r9d, r9w
}

static struct operand tag_entry(uint16_t hash)
{
	return in_slot_at(R9, FIELD(tags) + (int32_t)first_entry_of(hash));
}

static void emit_test_keeping_flags(const struct builder *builder)
{
	uint16_t hash = hash_of_code(builder->address);
	struct aside surprise = cache_begin_cold_code(SURPRISE_PATH_SIZE);
	emit_op(MOV_LOAD, RCX, in_register(R10));
	emit_learning(builder, learn_outcome);
	emit_op(MOV_LOAD, R10, in_register(RCX));
	struct aside rest = { emit_cursor, surprise.limit };
	emit_end_aside(surprise);

	emit_op(MOV_LOAD, R10, in_register(RCX)); // mov r10, rcx
	emit_note_outcome(builder, RCX);
	emit_op(MOVZX8, RCX, tag_entry(hash)); // movzx ecx, gs:[tag]
	guard_emit_compare(RCX, tag_of(hash));
	guard_emit_branch(surprise.start);
	emit_jump_back(rest);
	emit_op(MOV_LOAD, RCX, in_register(R10)); // mov rcx, r10
}

// Sets the flags so that the condition holds if r10 is 1, and not if it is 0.
static void emit_restore_condition(unsigned condition)
{
	static const struct {
		enum arithmetic operation;
		uint8_t value;
		bool inverts_first;
	} fixes[16] = {
		{ ARITHMETIC_ADD, 0x7f },    { ARITHMETIC_ADD, 0x7f, true }, // o, no
		{ ARITHMETIC_ADD, 0xff },    { ARITHMETIC_CMP, 1 },	     // b, ae
		{ ARITHMETIC_CMP, 1 },	     { ARITHMETIC_CMP, 0 },	     // e, ne
		{ ARITHMETIC_XOR, 1 },	     { ARITHMETIC_CMP, 0 },	     // be, a
		{ ARITHMETIC_ADD, 0x7f },    { ARITHMETIC_CMP, 1 },	     // s, ns
		{ ARITHMETIC_XOR, 1 },	     { ARITHMETIC_CMP, 0 },	     // p, np
		{ ARITHMETIC_CMP, 1, true }, { ARITHMETIC_CMP, 1 },	     // l, ge
		{ ARITHMETIC_XOR, 1 },	     { ARITHMETIC_CMP, 0 },	     // le, g
	};
	if (fixes[condition].inverts_first)
		emit_arithmetic_on_byte(ARITHMETIC_XOR, in_register(R10), 1);
	emit_arithmetic_on_byte(fixes[condition].operation, in_register(R10),
				fixes[condition].value);
}

static void emit_test_keeping_condition(const struct builder *builder)
{
	uint16_t hash = hash_of_code(builder->address);
	struct aside surprise = cache_begin_cold_code(SURPRISE_PATH_SIZE);
	emit_learning(builder, learn_outcome);
	emit_op(MOV32_LOAD, R10, in_slot(FIELD(outcomes)));
	emit_arithmetic(ARITHMETIC_AND, R10, 1);
	struct aside rest = { emit_cursor, surprise.limit };
	emit_end_aside(surprise);

	emit_note_outcome(builder, R10);
	emit_arithmetic_on_byte(ARITHMETIC_CMP, tag_entry(hash), tag_of(hash)); // cmp gs:[tag], tag
	emit_unaligned_branch(CONDITION_NOT_EQUAL, surprise.start);
	emit_jump_back(rest);
	emit_restore_condition(builder->step->instruction.condition);
}

static bool flags_outlive_branch(const struct builder *builder)
{
	uint32_t object = builder->start.object;
	return builder->window.checked || live_flags_at(builder->next_address, object) ||
	       live_flags_at(branch_target_of(builder, builder->step), object);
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
	if (!is_conditional)
		emit_add_earlier_target();
	else if (flags_outlive_branch(builder))
		emit_test_keeping_flags(builder);
	else
		emit_test_keeping_condition(builder);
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
