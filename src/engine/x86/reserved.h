// The general registers that translated code keeps for itself.
//
// r11 is scratch. While something is simulated it is the probes' clock instead, r9 and
// r10 are scratch, and flags that are live are parked in the slot until an
// instruction needs them. The program's own values of these registers live in the slot: an
// instruction that uses one gets it loaded, and stores it at once.
#pragma once

#include "channel/slot.h"
#include "engine/x86/builder.h"

#include <sys/ucontext.h>

// Takes the scratch registers, which may have held the program's values.
void reserved_take(struct builder *builder);
// Returns a register that has the program's value of `gpr`, which may be loaded into `scratch`.
enum gpr reserved_read(enum gpr gpr, enum gpr scratch);

void reserved_park_flags(struct builder *builder); // Uses r10.

// The register for the target of an indirect branch, or for the top frame's address.
enum gpr reserved_scratch(void);
// Points that register at the top frame, and returns it.
enum gpr reserved_top(void);

// Before the position of the instruction in hand, and before any way out of the fragment.
void reserved_prepare(struct builder *builder);
void reserved_prepare_exit(struct builder *builder);

// Around the instruction in hand, or around what reads a branch's operand.
void reserved_lend(struct builder *builder);
void reserved_reclaim(struct builder *builder);

// A signal has stopped the thread before the position's instruction, or that has faulted.
void reserved_repair(const struct slot *slot, const struct position *position, bool has_faulted,
		     greg_t *registers);
