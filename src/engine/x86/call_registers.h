// Where the System V ABI puts a function's arguments.
#pragma once

#include "channel/value.h"
#include "engine/x86/cpu.h"

static inline enum gpr cpu_argument_register(unsigned index)
{
	static const enum gpr registers[ARGUMENT_REGISTERS] = { RDI, RSI, RDX, RCX, R8, R9 };
	return registers[index];
}

static inline uint64_t cpu_call_argument(const struct cpu *cpu, unsigned index)
{
	return cpu->gpr[cpu_argument_register(index)];
}

// The engine leaves the low vector registers alone, so they still hold the program's values.
static inline void cpu_read_vectors(struct call_registers *out)
{
	__asm__ volatile(".irp number, 0, 1, 2, 3, 4, 5, 6, 7\n"
			 "vmovq %%xmm\\number, 8 * \\number(%0)\n"
			 ".endr"
			 :
			 : "r"(&out->words[WORD_VECTORS])
			 : "memory");
}

// For the calling thread, which stands at a function's entry or has just returned from one.
static inline struct call_registers cpu_call_registers(const struct cpu *cpu)
{
	struct call_registers registers = {
		{ [WORD_RESULTS] = cpu->gpr[RAX], cpu->gpr[RDX], [WORD_STACK] = cpu_stack(cpu) }
	};
	for (unsigned i = 0; i < ARGUMENT_REGISTERS; i++)
		registers.words[WORD_ARGUMENTS + i] = cpu_call_argument(cpu, i);
	cpu_read_vectors(&registers);
	return registers;
}
