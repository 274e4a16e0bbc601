// Zydis's view of an instruction, for the files that digest it.
#pragma once

#include "engine/x86/decode.h"
#include "engine/x86/effects.h"

#include <Zydis/Zydis.h>

struct decoded {
	ZydisDecodedInstruction head;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static inline enum gpr gpr_of(ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return NO_GPR;
	return whole - ZYDIS_REGISTER_RAX;
}

static inline bool is_one_of(ZydisMnemonic mnemonic, const ZydisMnemonic *list)
{
	for (; *list != ZYDIS_MNEMONIC_INVALID; list++)
		if (*list == mnemonic)
			return true;
	return false;
}

#define IS_ONE_OF(mnemonic, ...) \
	is_one_of(mnemonic, (const ZydisMnemonic[]){ __VA_ARGS__, ZYDIS_MNEMONIC_INVALID })

void classify(const struct decoded *decoded, struct instruction *out);

void costs_start(void);
struct instruction_cost costs_find(const struct decoded *decoded,
				   const struct instruction *instruction);

// A displacement of one byte must be 1 in `decoded`, which then shows how EVEX scales it.
void effects_of(const struct decoded *decoded, const struct instruction *instruction,
		struct effects *out);
