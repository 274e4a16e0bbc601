// The code that records a call's entry and exit, with the function's frame on top.
#pragma once

#include "engine/x86/timeline_trampolines.h"

// The code refers to the sites, which must stay where they are.
void timeline_emit_entry(const struct recorded_sites *sites);
void timeline_emit_exit(const struct recorded_sites *sites); // rcx is spilled.

// At the entry of makecontext(), which names a fiber's stack.
void timeline_emit_context(void);
