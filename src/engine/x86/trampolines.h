// The routines of glue.S, which pass between translated code, the engine and the kernel.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct thread;

// Jump targets, not functions.
extern const char glue_enter[];		     // From translated code, with the slot's exit set.
extern const char glue_enter_total_parked[]; // The same, if the running total is in the slot.
extern const char glue_enter_after_gather[]; // The same, with both borrowed registers lent.
extern const char glue_leave_start[], glue_leave_end[]; // A signal here moves to glue_recheck.
extern const char glue_recheck[];
extern const char glue_syscall_start[], glue_syscall_end[]; // To glue_syscall_restart.
extern const char glue_int80_start[], glue_int80_end[];
extern const char glue_syscall_restart[];
extern const char glue_fallible_start[], glue_fallible_end[]; // A fault moves to glue_failed.
extern const char glue_failed[];
extern const char glue_signal_return[];

// These run with the program's registers, as translated code does.
extern const char glue_translated_start[], glue_translated_end[];
enum return_routine {
	RETURN_PLAINLY,
	RETURN_COUNTING,
	RETURN_SIMULATING,
	RETURN_TRACING
};
extern const char *const glue_returns[][2]; // The second is for a return that pops arguments.
extern const char glue_lookup_miss[], glue_landing_lost[];
extern const char glue_lend_vectors[], glue_reclaim_vectors[];
// The first has a ticket in r9 and an address in r10. Both change the flags.
extern const char glue_simulate[], glue_simulate_pattern[];
// These three are called, with the program's rcx spilled. The first has in rcx the sites of a call
// and above it of a tail call, and the last an event's tag.
extern const char glue_record_entry[], glue_record_exit[], glue_record_slowly[];
extern uint32_t glue_exit_site; // 0 unless calls are traced.
// After C code, which is not stepped through, the signal handler must go on: it skips this fault.
extern const char glue_step_again[];
#define STEP_AGAIN_SIZE 2

extern uint8_t glue_has_avx512;
// Whether the code in the cache simulates anything, and so has reserved registers.
extern uint8_t glue_simulates;

// Moves to the thread's engine stack, and runs the program.
_Noreturn void glue_run(struct thread *thread);

// Makes a system call, or returns SYSCALL_RESTART if the thread needs attention first.
long glue_syscall(long number, const uint64_t arguments[6]);
long glue_int80(long number, const uint64_t arguments[6]);

// Makes a clone or clone3 call. The child calls thread_start() on the stack that it was given.
long glue_clone(long number, const uint64_t arguments[6], struct thread *child);

// Clears the word and ends the calling thread, with no use of its stack in between.
_Noreturn void glue_exit_thread(int status, _Atomic uint32_t *word);

// These two return 0, or -EFAULT.
long glue_copy(void *to, const void *from, size_t size);
long glue_restore_vectors(const void *image, uint64_t components);

void glue_save_vectors(void *image, uint64_t components);
