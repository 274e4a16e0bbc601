// The registers through which a program makes one of Valgrind's client requests.
#pragma once

#include "engine/x86/cpu.h"

// The address of the request's code and arguments.
static inline uint64_t cpu_client_request(const struct cpu *cpu)
{
	return cpu->gpr[RAX];
}

static inline void cpu_answer_client_request(struct cpu *cpu, uint64_t answer)
{
	cpu->gpr[RDX] = answer;
}
