// Instructions that cannot run in the code cache, and addresses where nothing can run.
#pragma once

#include "engine/thread.h"

// The thread stands at the exit's position, and the lock is held.
void emulate_instruction(struct thread *thread, uint32_t exit);
