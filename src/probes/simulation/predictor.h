// Simulates a branch predictor: two-bit counters for conditional branches, chosen by address and
// by recent outcomes, and the last target for indirect ones.
#pragma once

void predictor_start(void);
