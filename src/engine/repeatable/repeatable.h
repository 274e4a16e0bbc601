// Where --repeatable and --threads=serial meet the rest of the engine.
#pragma once

#include "engine/thread.h"

typedef long syscall_maker(struct thread *thread, long number, const uint64_t arguments[6]);

// Performs a system call that the engine would otherwise pass to the kernel with `make`. The caller
// does not hold the lock.
long repeatable_syscall(struct thread *thread, long number, const uint64_t arguments[6],
			syscall_maker *make);

// With the lock held, before a clone with CLONE_VM. This may flush the code cache.
void repeatable_add_thread(struct thread *parent, struct thread *child, uint64_t clone_flags);

// With the lock held, in the parent and in the child of a fork.
void repeatable_after_fork(struct thread *thread, bool is_child);
