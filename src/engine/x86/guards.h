// Comparisons that keep the flags. Each leaves a *difference* in rcx, whose old value the caller
// has saved, and the branches go on in line if that says "equal".
#pragma once

#include "engine/x86/emit.h"

void guards_start(void);

// The difference between a register, which may be rcx itself, and a number.
void guard_emit_compare(enum gpr gpr, uint64_t expected);
void guard_emit_compare_ecx(uint32_t expected);

void guard_emit_branch(const void *unequal);
size_t guard_branch_size(void);
void guard_emit_branch_back(const uint8_t *unequal); // To a place just before.
