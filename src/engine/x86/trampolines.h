// The routines of trampolines.S, which pass between translated code, the engine and the kernel.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct thread;

// Jump targets, not functions.
extern const char trampoline_enter[]; // From translated code, with the slot's exit set.
extern const char trampoline_enter_total_parked[]; // The same, if the running total is in the slot.
extern const char trampoline_enter_after_gather[]; // The same, with both borrowed registers lent.
extern const char trampoline_signal_return[];

// A signal in one of these ranges moves the thread to the routine that follows them.
extern const char trampoline_leave_start[], trampoline_leave_end[];
extern const char trampoline_recheck[];
extern const char trampoline_syscall_start[], trampoline_syscall_end[];
extern const char trampoline_int80_start[], trampoline_int80_end[];
extern const char trampoline_syscall_restart[];
extern const char trampoline_fallible_start[], trampoline_fallible_end[]; // Only for a fault.
extern const char trampoline_failed[];

// These run with the program's registers, as translated code does.
extern const char trampoline_translated_start[], trampoline_translated_end[];
// By the mode's measure. The second is for a return that pops arguments.
extern const char *const trampoline_returns[][2];
extern const char trampoline_lookup_miss[], trampoline_landing_lost[];
extern const char trampoline_lend_vectors[], trampoline_reclaim_vectors[];
extern const char trampoline_simulate_pattern[]; // It changes the flags.
extern uint32_t timeline_exit_site;		 // 0 unless calls are traced.
// After C code, which is not stepped through, the signal handler must go on: it skips this fault.
extern const char trampoline_step_again[];
#define STEP_AGAIN_SIZE 2

extern uint8_t host_has_avx512;

// Moves to the thread's engine stack, and runs the program.
_Noreturn void trampoline_run(struct thread *thread);

// Makes a system call, or returns SYSCALL_RESTART if the thread needs attention first.
long trampoline_syscall(long number, const uint64_t arguments[6]);
long trampoline_int80(long number, const uint64_t arguments[6]);

// Makes a clone or clone3 call. The child calls thread_start() on the stack that it was given.
long trampoline_clone(long number, const uint64_t arguments[6], struct thread *child);

// Clears the word and ends the calling thread, with no use of its stack in between.
_Noreturn void trampoline_exit_thread(int status, _Atomic uint32_t *word);

// These two return 0, or -EFAULT.
long trampoline_copy(void *to, const void *from, size_t size);
long trampoline_restore_vectors(const void *image, uint64_t components);

void trampoline_save_vectors(void *image, uint64_t components);
