// The events that a run may ask for beside instructions. The engine sees each of them happen.
#pragma once

#include "engine/thread.h"

// Around a system call, if its time is collected. The second needs the lock, and the thread at the
// instruction.
void events_begin_syscall(struct thread *thread);
void events_end_syscall(struct thread *thread);
