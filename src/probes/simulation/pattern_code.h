// Emits the code around an instruction that has a pattern of accesses. Such an instruction may
// fault or end early, so it is simulated after it has run (patterns.h), from operands that were
// saved.
#pragma once

#include "probes/cycles/executing.h"

// Whether the instruction in hand has a pattern that the run cares about.
bool pattern_is_simulated(const struct builder *builder);

// Before it, and after it. Both change the scratch registers, and the second the flags.
void pattern_emit_saving(const struct builder *builder, struct load_traits load);
void pattern_emit_simulation(void);
