// What the hooks in hooks.S share with the recorder's C code.
//
// That code runs in the middle of the program's functions, even of malloc() and before the C
// library is ready. So it uses the general registers alone, and makes its own system calls.
#pragma once

#include "channel/trace.h"

// A slot for each four bytes of code, so that neighbours share cache lines.
#define SITE_TABLE_BYTES (1 << 24)

#define THREAD_TICKET 0
#define THREAD_RSEQ 8
#define THREAD_RING 16

// Of enum site_kind.
#define SITE_ENTER_KIND 0
#define SITE_EXIT_KIND 1
#define SITE_HOOK_ENTER_KIND 3
#define SITE_HOOK_EXIT_KIND 4

// The kernel looks for it just before the code that restarts a sequence.
#define RSEQ_SIGNATURE 0x53053053

#ifndef __ASSEMBLER__

#include "runtime/syscall.h"

#include <linux/rseq.h>

#define NO_TICKET UINT32_MAX

struct recorder_thread {
	uint32_t ticket;  // While it is the process's number, the hooks use the ring themselves.
	uint32_t process; // The one that claimed the ring.
	void *rseq;	  // Where the kernel looks for the running sequence.
	struct ring *ring;
	uint32_t fork;
	bool is_sealed; // By strict seccomp: the recorder may make no system call.
	uint64_t stack_low, stack_high;
	struct rseq own_rseq; // If the C library has registered none.
};

// A page that the kernel clears in a forked child.
struct recorder_process {
	_Alignas(4096) _Atomic uint32_t number;
	_Atomic int32_t pid;
};

#pragma GCC visibility push(hidden)

extern __thread struct recorder_thread recorder_thread __attribute__((tls_model("initial-exec")));
extern struct recorder_process recorder_process;
extern struct trace_channel *_Atomic recorder_channel;
extern _Atomic bool recorder_is_off;

extern _Atomic uint32_t recorder_site_table[SITE_TABLE_BYTES / sizeof(uint32_t)];
// From that table to the channel's sites. Unlike a pointer, it needs no relocation: a hook may run
// before the loader has come to this library. While it is 0, the empty table stands in for site 0.
extern uint64_t recorder_sites_distance;

static inline struct site *recorder_site(uint32_t number)
{
	return (struct site *)((uint64_t)recorder_site_table + recorder_sites_distance) + number;
}

// Returns false, and notes the loss, if this library or the thread is not set up yet, as when the
// loader calls IFUNC resolvers.
bool recorder_admit_event(void);

// In hooks.S. Neither needs any preparation.
void recorder_append(uint32_t tag, uint64_t value);
void recorder_append_untimed(uint32_t tag, uint64_t first_bytes, uint32_t last_bytes);

// What the hooks call when they cannot go on alone. The second returns 0 if there is no event.
void recorder_append_slowly(uint32_t tag, uint64_t value, uint32_t last_bytes);
uint32_t recorder_find_site(enum site_kind kind, const uint64_t *stack_address, uint64_t function,
			    uint64_t call_site, uint64_t frame_pointer);

void recorder_record_values(uint32_t site, const struct call_registers *registers);

// Between these, signals are blocked and the thread has a ring. The first returns NULL, and then
// needs no second, if the program is not traced or the event is lost.
struct ring *recorder_lock_thread(uint64_t *signal_mask);
void recorder_unlock_thread(const uint64_t *signal_mask);

// With the thread locked: lets the hooks append by themselves, if they can.
void recorder_choose_append(void);

void recorder_report(enum trouble trouble);

// Forgets the sites of files that are no longer mapped.
void recorder_forget_unloaded(void);

#pragma GCC visibility pop

// For a function that takes the place of the C library's.
static inline int result_with_errno(long result)
{
	if (!syscall_failed(result))
		return (int)result;
	errno = (int)-result;
	return -1;
}

_Static_assert(offsetof(struct recorder_thread, ticket) == THREAD_TICKET &&
		       offsetof(struct recorder_thread, rseq) == THREAD_RSEQ &&
		       offsetof(struct recorder_thread, ring) == THREAD_RING &&
		       SITE_ENTER == SITE_ENTER_KIND && SITE_EXIT == SITE_EXIT_KIND &&
		       SITE_HOOK_ENTER == SITE_HOOK_ENTER_KIND &&
		       SITE_HOOK_EXIT == SITE_HOOK_EXIT_KIND,
	       "hooks.S relies on these");

#endif
