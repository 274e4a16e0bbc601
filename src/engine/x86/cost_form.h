// What an instruction's cost depends on, beside its mnemonic. The generator of the table of costs,
// bench/costs/forms.c, includes this too.
#pragma once

#include <Zydis/Zydis.h>

#define COST_OPERANDS 3

enum cost_prefix {
	PREFIX_NONE,
	PREFIX_LOCK,
	PREFIX_REP
};

struct cost_form {
	// A letter for each: r for a general register, v for any other, m for memory, i for a
	// number.
	char operands[COST_OPERANDS + 1];
	uint16_t width; // Of the widest operand, in bits.
};

static inline char cost_letter_of(const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return 'm';
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return 'i';
	ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);
	return class >= ZYDIS_REGCLASS_GPR8 && class <= ZYDIS_REGCLASS_GPR64 ? 'r' : 'v';
}

static inline struct cost_form cost_form_of(const ZydisDecodedInstruction *head,
					    const ZydisDecodedOperand *operands)
{
	struct cost_form form = { 0 };
	unsigned count = 0;
	for (unsigned i = 0; i < head->operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &operands[i];
		if (operand->encoding == ZYDIS_OPERAND_ENCODING_MASK)
			continue;
		// An operand's own size is only the part of its register that it uses.
		unsigned width =
			operand->type == ZYDIS_OPERAND_TYPE_REGISTER
				? ZydisRegisterGetWidth(head->machine_mode, operand->reg.value)
				: operand->size;
		form.width = width > form.width ? width : form.width;
		if (count < COST_OPERANDS)
			form.operands[count++] = cost_letter_of(operand);
	}
	return form;
}
