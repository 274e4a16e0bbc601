// The beginning and the end of threads and processes.
#pragma once

#include "engine/dispatch.h"

// clone, clone3, fork and vfork.
long process_clone(const struct emulation *call, long number, const uint64_t arguments[6]);

_Noreturn void process_exit(const struct emulation *call, int status, bool whole_process);

// With the lock held: stops all threads, and waits until the profile is written. `status` is how
// the process is about to end, as wait() would say.
void process_finish(struct thread *thread, int status);

// With the lock held, before the session's own process ends or execs. Lets the children that share
// its memory run on afterwards; the collector must then be set absent.
void process_release_sharers(const struct thread *thread);

// The instructions that a vfork child has run, which no profile holds.
void process_note_unprofiled(const struct thread *thread);
