// The code of a selector.
#include "engine/selector.h"

#include "engine/collector.h"
#include "engine/x86/builder.h"
#include "engine/x86/call_registers.h"

static bool is_inline(const struct rule *rule)
{
	const struct parameter *parameter = &rule->parameters[0];
	return !rule->triggers && !settings_count_levels(&session->settings, rule) &&
	       rule->parameter_count == 1 && parameter->type != PARAMETER_STRING &&
	       parameter->index < ARGUMENT_REGISTERS;
}

// Replaces the value in rcx with the number of borders that it has reached.
static void emit_bucket(const struct parameter *parameter)
{
	emit_op(MOV_STORE, RCX, in_slot(SLOT_TARGET));
	emit_save_flags();
	emit_op(MOV_STORE, RAX, in_slot(SLOT_SAVED));
	emit_load_constant(RCX, 0);
	for (unsigned i = 0; i < parameter->border_count; i++) {
		emit_load_constant(RAX, parameter->borders[i]);
		emit_op(OP_W | 0x39, RAX, in_slot(SLOT_TARGET)); // cmp gs:[target], rax
		EMIT_BYTES(0x0f, 0x9d, 0xc0, 0x00, 0xc1);	 // setge al; add cl, al
	}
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
	emit_op(parameter->type == PARAMETER_INT ? MOVSXD : MOV_LOAD, RCX,
		in_register(cpu_argument_register(parameter->index)));
	if (parameter->border_count)
		emit_bucket(parameter);
	emit_op(MOV_STORE, RCX, in_slot(SLOT_TARGET));
	branch_emit_lookup(branch_new_exit(builder, EXIT_SELECT, 0), FF_JMP);
}
