// The random bytes of --repeatable. Each thread has a stream of its own. The first thread's is the
// same in every program. Another's depends only on which thread started it, and on how many threads
// that one had started before.
#pragma once

#include "engine/thread.h"

// These draw on the calling thread's stream.
uint64_t fixed_random_next(void);
void fixed_random_fill(uint64_t address, uint64_t size);

// Replaces what a system call has returned, if that was random bytes.
void fixed_random_after_syscall(long number, const uint64_t arguments[6], long result);

void fixed_random_add_thread(struct thread *parent, struct thread *child);

// Called in the parent and in the child of a fork. The child gets a new stream.
void fixed_random_after_fork(struct thread *thread, bool is_child);
