// The code of a selector.
#include "engine/selector.h"

#include "engine/collector.h"
#include "engine/x86/builder.h"
#include "engine/x86/call_registers.h"

// The opcode that extends a register's number to 64 bits; or 0.
static unsigned extension_of(const struct value_recipe *recipe)
{
	switch (recipe->shift ? 0 : recipe->bits) {
	case 8:
		return OP_W | (recipe->is_signed ? OP_0F | 0xbe : MOVZX8);
	case 16:
		return recipe->is_signed ? MOVSX16 : MOVZX16;
	case 32:
		return recipe->is_signed ? MOVSXD : MOV32_LOAD;
	case 64:
		return MOV_LOAD;
	default:
		return 0;
	}
}

static bool is_inline(const struct rule *rule)
{
	const struct value_recipe *recipe = &rule->parameters[0].recipe;
	return !rule->triggers && !settings_count_levels(&session->settings, rule) &&
	       rule->parameter_count == 1 && recipe_is_plain(recipe) && !recipe->is_real &&
	       extension_of(recipe);
}

static void emit_count_borders(const struct parameter *parameter)
{
	uint8_t condition = parameter->recipe.is_signed ? 0x9d : 0x93;
	emit_op(MOV_STORE, RCX, in_slot(SLOT_TARGET));
	emit_load_constant(RCX, 0);
	for (unsigned i = 0; i < parameter->border_count; i++) {
		emit_load_constant(RAX, parameter->borders[i]);
		emit_op(OP_W | 0x39, RAX, in_slot(SLOT_TARGET)); // cmp gs:[target], rax
		EMIT_BYTES(0x0f, condition, 0xc0, 0x00, 0xc1);	 // setge or setae al; add cl, al
	}
}

static void emit_highest_bit(void)
{
	emit_load_constant(RAX, 64);
	emit_op(OP_W | OP_0F | 0xbd, RCX, in_register(RCX)); // bsr rcx, rcx
	emit_op(OP_W | OP_0F | 0x44, RCX, in_register(RAX)); // cmovz rcx, rax
}

// Replaces the value in rcx with a small key, which no two buckets share.
static void emit_bucket(const struct parameter *parameter)
{
	emit_save_flags();
	emit_op(MOV_STORE, RAX, in_slot(SLOT_SAVED));
	if (parameter->is_log2)
		emit_highest_bit();
	else
		emit_count_borders(parameter);
	emit_op(MOV_LOAD, RAX, in_slot(SLOT_SAVED));
	emit_restore_flags();
}

void selector_emit(const struct builder *builder)
{
	const struct rule *rule = &session->rules[builder->start.rule];
	const struct parameter *parameter = &rule->parameters[0];
	if (!is_inline(rule)) {
		branch_to_engine(builder, EXIT_SELECT);
		return;
	}
	emit_spill(0, RCX);
	emit_op(extension_of(&parameter->recipe), RCX,
		in_register(cpu_argument_register(parameter->recipe.path.word - WORD_ARGUMENTS)));
	if (parameter->border_count)
		emit_bucket(parameter);
	emit_op(MOV_STORE, RCX, in_slot(SLOT_TARGET));
	branch_emit_lookup(branch_new_exit(builder, EXIT_SELECT, 0), FF_JMP);
}
