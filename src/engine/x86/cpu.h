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

#define CPU_ARGUMENT_REGISTERS 6

#define FLAGS_AT_START 0x202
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

static inline struct cpu cpu_at_start(uint64_t stack)
{
	return (struct cpu){ .gpr[RSP] = stack, .flags = FLAGS_AT_START };
}

// A function's integer argument, from 0, as it is at the function's entry.
static inline uint64_t cpu_argument(const struct cpu *cpu, unsigned index)
{
	static const uint8_t registers[CPU_ARGUMENT_REGISTERS] = { RDI, RSI, RDX, RCX, R8, R9 };
	return cpu->gpr[registers[index]];
}

// Where an argument lies at the function's entry, if no register holds it.
static inline uint64_t cpu_stack_argument_address(const struct cpu *cpu, unsigned index)
{
	return cpu->gpr[RSP] + sizeof(uint64_t) * (1 + index - CPU_ARGUMENT_REGISTERS);
}

static inline uint64_t cpu_result(const struct cpu *cpu)
{
	return cpu->gpr[RAX];
}

static inline long cpu_syscall_number(const struct cpu *cpu)
{
	return (int)cpu->gpr[RAX];
}

static inline void cpu_syscall_arguments(const struct cpu *cpu, uint64_t arguments[6])
{
	static const uint8_t registers[6] = { RDI, RSI, RDX, R10, R8, R9 };
	for (unsigned i = 0; i < 6; i++)
		arguments[i] = cpu->gpr[registers[i]];
}

// Sets the registers as the syscall instruction leaves them.
static inline void cpu_finish_syscall(struct cpu *cpu, uint64_t next_address, long result)
{
	cpu->gpr[RAX] = result;
	cpu->gpr[RCX] = next_address;
	cpu->gpr[R11] = cpu->flags;
}
