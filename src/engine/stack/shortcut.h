// Repeats a transfer that transfer.c has followed before, with no search and no translation. The
// thread stays running meanwhile.
#pragma once

#include "engine/thread.h"

// What happens when the call of some arc ends by a transfer to some other place than its return
// address.
struct shortcut {
	uint32_t tail_arc; // The call that its caller makes thereby; or 0.
	bool may_unwind;   // It may end so with other calls open above it, or on another stack.
};

// With the lock held.
void shortcut_add(uint32_t arc, uint64_t target, struct shortcut shortcut);
void shortcut_forget(void); // Whenever any code changes.

// For trampoline_lookup_miss, which has saved only the stack pointer. Returns the target's code, or
// NULL if the thread must enter the engine, with the slot's exit saying what is left to do.
const void *shortcut_take(struct thread *thread);
