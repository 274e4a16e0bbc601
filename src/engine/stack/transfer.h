// Moves a thread's frames for a transfer that translated code cannot follow by itself: longjmp, an
// exception, a switch of coroutines, a return to somewhere else. The lock is held.
#pragma once

#include "engine/scopes.h"
#include "engine/thread.h"

// The thread is outside fragments, and has the stack pointer that it will have at the target.
// `popped` is how many bytes of arguments a return has dropped. A jump says whether it has kept
// all frames.
bool transfer_jump(struct thread *thread, uint64_t site, uint64_t target);
void transfer_return(struct thread *thread, uint64_t site, uint64_t target, uint64_t popped);

// Whether the transfer that the thread is about to make depends only on which frame has its return
// address just under the new stack pointer, if any has.
bool transfer_is_ordinary(const struct thread *thread, bool is_return);

// A signal handler has pushed a return address and moved the thread to a function.
void transfer_injected_call(struct thread *thread, uint64_t return_address, uint64_t target);

// Closes the frames of the signal handler whose return address lay at `stack`, if there is one.
bool transfer_leave_handler(struct thread *thread, uint64_t stack);

// Whether an indirect jump that the thread is about to make closes frames.
bool transfer_needs_engine(const struct thread *thread);

uint32_t transfer_tail_callee(const struct thread *thread, const struct code_address *site,
			      const struct code_address *target);
