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

// At a function's entry, the address of an integer argument that has no register.
static inline uint64_t cpu_stack_argument(const struct cpu *cpu, unsigned index)
{
	return cpu_stack(cpu) + sizeof(uint64_t) * (1 + index - ARGUMENT_REGISTERS);
}
