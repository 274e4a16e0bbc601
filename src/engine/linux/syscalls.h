// The program's system calls. Those that the engine does not know go to the kernel as they are.
#pragma once

#include "engine/dispatch.h"
#include "engine/x86/system_calls.h"

// What a handler returns when it has moved the thread on by itself.
#define SYSCALL_COMPLETED (-513)

// The thread rests at the instruction, and does not hold the lock. Returns whether the caller must
// count the instruction and move past it; if not, that is done, or the call is to be made again.
bool syscall_perform(const struct emulation *call);
