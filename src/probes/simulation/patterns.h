// Simulates the instructions whose accesses are known only at run time, or are many.
#pragma once

#include "channel/slot.h"

struct string_registers {
	uint64_t rcx, rsi, rdi;
};

// Translated code calls this after the instruction, with no lock. Returns where it goes on.
const uint8_t *patterns_simulate(struct slot *slot, const struct string_registers *registers,
				 uint64_t flags);
