// The engine's side of every exit from translated code.
#pragma once

#include "engine/thread.h"

// Called by trampolines.S. Returns the address at which the thread goes on.
const uint8_t *dispatch_arrival(struct thread *thread);

// For a thread that stands, or stood, at an instruction that the engine carries out. With the lock
// held, counts the instruction and leaves the thread after it, outside fragments.
struct emulation {
	struct thread *thread;
	uint64_t address, next_address;
};
void dispatch_complete(const struct emulation *emulation);
