// The program's threads. Each has a slot, an engine stack and a signal stack, which the next thread
// takes over when it ends.
//
// Outside translated code a thread stands either at a position of a fragment (see its slot), with
// the running total lagging as it does there, or at `pc`, with everything counted.
#pragma once

#include "channel/slot.h"
#include "engine/linux/memory_limits.h"
#include "engine/repeatable/state.h"
#include "engine/x86/cpu.h"

#include <signal.h>
#include <stdbool.h>

#define SIGNAL_COUNT 64
#define MOST_CAUGHT 8

// Why a thread must come to the engine, and not wait in a system call.
enum attention {
	ATTENTION_SIGNAL = 1,
	ATTENTION_STOP = 2,
	ATTENTION_FRAMES = 4,	  // Its shadow stack has reached the guard page.
	ATTENTION_COLLECTION = 8, // It may have to dump, or to change slots.
	ATTENTION_MUTED = 16,	  // It records calls that the trace no longer wants.
};

// As the kernel has it.
struct signal_action {
	uint64_t handler, flags, restorer, mask;
};

// A signal that the kernel has given to the engine, and the program has yet to get.
struct caught_signal {
	siginfo_t info;
	uint64_t trap_number, error_code, fault_address;
};

struct thread {
	struct cpu cpu; // First, for trampolines.S.
	uint64_t pc;
	// A branch that has come to the engine runs again, in any fragment, but without the probes
	// that stand before it.
	uint64_t probed_address;
	bool stack_loaded;
	bool repeat_interrupted; // It stands at a string instruction that is partly done.

	struct slot *slot;			  // One of the next two.
	struct slot *counted_slot, *private_slot; // The second is made when it is first needed.
	struct frame *guard;	   // A page of the shadow stack that must not be written.
	struct frame *other_guard; // That of the slot which is not in use.
	size_t compacted_depth;
	struct parked_stack *coroutine; // Its stack, if the parking keeps a place for that.
	uint64_t slot_size;		// From the slot's address up.
	uint32_t slot_index;
	int pid, tid;
	int64_t total_at_start;
	bool clears_handlers; // When it starts.
	bool is_profiled;     // False for a vfork child.
	uint32_t process;     // 0 for the session's own; a sharer has another number.
	bool parent_discards; // Its parent waits until it is gone.

	int64_t syscall_start, syscall_cpu_start; // The first is 0 unless a call is being timed.
	// For the timeline.
	struct ring *ring;
	uint64_t stack_low, stack_high;

	struct repeatable_state repeatable;
	struct heap_thread *heap; // For --heap, once the slot has called an allocator.

	bool toggled; // It is in a region, where collection is not as it was at the start.

	struct signal_action *actions;			    // Indexed by signal number.
	struct signal_action own_actions[SIGNAL_COUNT + 1]; // For a vfork child.
	uint64_t mask;
	uint64_t waiting_mask; // Of the interrupted sigsuspend or its like, if there is one.
	bool has_waiting_mask;
	stack_t alternate_stack;
	struct caught_signal fault;		  // Its number is 0 if there is none.
	struct caught_signal caught[MOST_CAUGHT]; // The handler adds to these.
	_Atomic uint32_t caught_count;
	bool stepping;
	struct caught_signal copy_fault; // Why its last access to the program's memory failed.

	// The kernel may be writing here, for the system call under way. Empty if the end is 0.
	uint64_t lent_start;
	_Atomic uint64_t lent_end;

	struct memory_limits *limits;
	struct memory_limits own_limits; // For a child that is no thread.
	bool cpuid_faults;
	const struct seccomp_filter *_Atomic filter; // Its newest, or NULL.

	// The arguments of an exec. They are kept here since a vfork child cannot free them.
	void *exec_memory;
};

extern struct thread *threads[];
extern bool threads_share_memory; // The process has had more than one.

struct thread *thread_current(void);

// Returns a resting thread with no frames, or NULL with the reason if there is no room for one.
struct thread *thread_create(bool is_profiled, uint32_t process, const char **problem);
void thread_discard(struct thread *thread); // One that never started, or whose process is gone.
uint32_t threads_alive(void);		    // Of the session's own process.
bool thread_is_last(const struct thread *thread); // Of its process.

// A sharer is a thread of another process that uses this memory, after a clone with CLONE_VM. The
// second returns a profiled one if there is any, and NULL if there is no sharer.
void threads_discard_gone_sharers(void);
const struct thread *threads_find_sharer(void);

void threads_reserve(void); // Before the process moves to another IPC namespace.

// Makes the calling kernel thread this thread, and runs the program in it.
_Noreturn void thread_start(struct thread *thread);

// Ends the calling thread, which holds the lock and is not the last.
_Noreturn void thread_exit(struct thread *thread, int status);

// Takes the thread out of its fragment, if it is in one.
void thread_leave(struct thread *thread);

// Moves the calling thread, which is outside fragments, to its counted slot or to its private one.
void thread_set_counted(struct thread *thread, bool counted);

// The thread is stopped. Its open calls go on from zero.
void thread_clear_counts(struct thread *thread);

// Marks a new function as idle in every slot.
void threads_add_scope(uint32_t scope);

// A forked child keeps only the forking thread, in the first slot of a new session.
struct slot_memory;
bool threads_prepare_fork(const struct thread *thread, struct slot_memory *child);
void threads_after_fork(struct thread *thread, const struct slot_memory *child);
