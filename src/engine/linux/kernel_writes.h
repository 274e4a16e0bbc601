// Lets the kernel write a system call's results, also into pages that the engine has
// write-protected for their code. This must happen before the call: one that fails to write may
// have consumed its input, and cannot be made again.
#pragma once

#include "engine/thread.h"

// The pages stay writable until the second is called.
void kernel_writes_begin(struct thread *thread, long number, const uint64_t arguments[6]);
void kernel_writes_end(struct thread *thread, long number, long result);
