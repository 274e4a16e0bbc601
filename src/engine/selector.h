// Chooses the callee's scope at the time of a call, for the functions whose rules need that.
//
// Such a call first enters a hidden scope, whose only code is a selection and a tail call. Where
// one argument in a register decides, translated code looks it up; otherwise the engine selects.
#pragma once

#include "engine/thread.h"
#include "runtime/value.h"

struct builder;

// Emits the whole of a selector's fragment; see x86/selection.c.
void selector_emit(const struct builder *builder);

// The thread stands at the exit, and the lock is held.
void selector_serve(struct thread *thread, uint32_t exit);

value_loader selector_load; // Needs no lock.
