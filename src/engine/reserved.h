// Reserves r9, r10, r11 and the flags for the probes, while something is simulated.
//
// The program's own three values live in the slot. An instruction that uses one gets it loaded, and
// stores it at once. r9 and r10 are scratch; r11 keeps its value from probe to probe. Flags that
// are live are parked in the slot until an instruction needs them.
#pragma once

#include "channel/slot.h"
#include "engine/builder.h"

#include <sys/ucontext.h>

// Takes r9 and r10 for a probe.
void reserved_take(struct builder *builder);
// Returns a register that has the program's value of `gpr`, which may be loaded into `scratch`.
enum gpr reserved_read(enum gpr gpr, enum gpr scratch);

// Both use r10, and do nothing if there is nothing to do.
void reserved_park_flags(struct builder *builder);
void reserved_restore_flags(struct builder *builder);

// Around the instruction in hand, or around what reads a branch's operand.
void reserved_lend(struct builder *builder);
void reserved_reclaim(struct builder *builder);

// A signal has stopped the thread before the position's instruction, or that has faulted.
void reserved_repair(const struct slot *slot, const struct position *position, bool has_faulted,
		     greg_t *registers);
