// Looks up what an instruction costs on Zen 4.
#include "engine/x86/cost_form.h"
#include "engine/x86/decoded.h"
#include "runtime/memory.h"

#include <string.h>

struct row {
	uint16_t mnemonic;
	uint8_t prefix;
	struct cost_form form;
	struct instruction_cost cost;
};

// A mnemonic's rows are consecutive.
static const struct row rows[] = {
#define COST(mnemonic, prefix, operands, width, throughput, latency) \
	{ ZYDIS_MNEMONIC_##mnemonic,                                 \
	  PREFIX_##prefix,                                           \
	  { operands, width },                                       \
	  { throughput, latency } },
#include "engine/x86/cost_table.inc"
#undef COST
};

static uint16_t first_rows[ZYDIS_MNEMONIC_MAX_VALUE + 1];

void costs_start(void)
{
	for (size_t row = COUNT_OF(rows); row--;)
		first_rows[rows[row].mnemonic] = row;
}

static enum cost_prefix prefix_of(const struct instruction *instruction)
{
	if (instruction->kind == INSTRUCTION_REPEAT || instruction->kind == INSTRUCTION_REPEAT_IF)
		return PREFIX_REP;
	return instruction->traits & TRAIT_LOCKS ? PREFIX_LOCK : PREFIX_NONE;
}

static bool covers(const struct cost_form *pattern, const struct cost_form *form)
{
	return (pattern->operands[0] == '*' || strcmp(pattern->operands, form->operands) == 0) &&
	       (!pattern->width || pattern->width == form->width);
}

struct instruction_cost costs_find(const struct decoded *decoded,
				   const struct instruction *instruction)
{
	ZydisMnemonic mnemonic = decoded->head.mnemonic;
	struct cost_form form = cost_form_of(&decoded->head, decoded->operands);
	for (const struct row *row = &rows[first_rows[mnemonic]];
	     row < rows + COUNT_OF(rows) && row->mnemonic == mnemonic; row++)
		if (row->prefix == prefix_of(instruction) && covers(&row->form, &form))
			return row->cost;
	return UNKNOWN_COST;
}
