// Emits the tests of the simulated first-level caches, mostly through engine/x86/probe_code.h.
#pragma once

#include <stdint.h>

// On a counted edge: the test of the target's first fetch, if first_fetch.h says that it is owed.
void accesses_emit_owed_fetch(uint32_t source, uint32_t position, uint32_t target);
