// The program's general registers.
#pragma once

#include <stdint.h>

// In the order of their encodings.
enum gpr {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	NO_GPR
};

#define FLAGS_ARITHMETIC 0x8d5
#define FLAG_CARRY 0x1
#define FLAG_TRAP 0x100
#define FLAG_DIRECTION 0x400

// The flags that a program can load and the engine can give back to it.
#define FLAGS_SETTABLE 0x40cd5

struct cpu {
	uint64_t gpr[16];
	uint64_t flags;
};

static inline uint64_t cpu_stack(const struct cpu *cpu)
{
	return cpu->gpr[RSP];
}

static inline void cpu_set_stack(struct cpu *cpu, uint64_t stack)
{
	cpu->gpr[RSP] = stack;
}
