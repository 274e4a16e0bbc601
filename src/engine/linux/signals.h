// The program's signals.
//
// The kernel gives every signal that matters to the engine's handler, which brings the thread to an
// instruction boundary (signal_handler.c). The engine then builds the frame that the kernel would
// have built (signal_frame.c), as the program's actions and masks say (signals.c).
#pragma once

#include "engine/dispatch.h"
#include "engine/thread.h"

#define SIGNAL_BIT(number) (1ul << ((number)-1))

#define SIGSYS_FROM_SECCOMP 1 // An si_code, which the C library does not name.

// The engine needs these, so the kernel never blocks them; the program only thinks that it does.
#define ENGINE_SIGNALS                                                                        \
	(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | \
	 SIGNAL_BIT(SIGTRAP))

// Takes over the actions and the mask that the process inherited.
void signals_start(struct thread *thread);

// Sets the kernel's mask from the program's; or blocks everything, for the length of a clone.
void signals_apply_mask(const struct thread *thread);
void signals_block_all(void);
void signals_open_own(void);
// Sets the kernel's mask, unless the thread needs attention first.
bool signals_try_mask(uint64_t mask);

// Gives a child that does not share the parent's actions a table of its own.
void signals_copy_actions(const struct thread *parent, struct thread *child);
void signals_clear_handlers(struct thread *thread);

// An exec passes on the mask and which signals are ignored, so the kernel must have the program's.
void signals_before_exec(const struct thread *thread);
void signals_after_failed_exec(const struct thread *thread);

// Makes a running thread come to the engine.
void signals_kick(const struct thread *thread);

// With the lock held.
void signals_raise_fault(struct thread *thread, const struct caught_signal *fault);
void signals_deliver(struct thread *thread);
_Noreturn void signals_die(struct thread *thread, int number); // After the profile is written.
uint64_t signals_with_action(const struct thread *thread, bool are_ignored); // Or handled.

// System calls.
long signals_sigaction(struct thread *thread, const uint64_t arguments[6]);
long signals_sigprocmask(struct thread *thread, const uint64_t arguments[6]);
long signals_sigaltstack(struct thread *thread, const uint64_t arguments[6]);
void signals_sigreturn(const struct emulation *call);
// Makes any other call. Signals of the engine's that the program blocks are pending in the kernel
// meanwhile, where sigpending, sigwait and sigsuspend find them.
long signals_pass_on(struct thread *thread, long number, const uint64_t arguments[6]);

void signals_keep(struct thread *thread, const struct caught_signal *signal); // For later.
