// The virtual clock, which starts at the same time in every program. It advances by a nanosecond
// for each instruction and by a microsecond for each reading. When a wait times out, the clock
// moves to the wait's deadline.
//
// Under --repeatable the program reads this clock. Under --threads=serial it also decides the order
// in which waits time out. The engine's lock guards it.
#pragma once

#include "engine/repeatable/program_call.h"
#include "engine/repeatable/time_pair.h"

// In nanoseconds since the program's start. Only the first adds what the thread has executed.
int64_t virtual_clock_read(struct thread *thread);
int64_t virtual_clock_now(void);

void virtual_clock_reach(int64_t time); // Never moves the clock back.
void virtual_clock_add_work(struct thread *thread, int64_t duration);

// As virtual_clock_now() and virtual_clock_reach(), but on one of the kernel's clocks.
int64_t virtual_clock_time_on(struct thread *thread, clockid_t clock);
void virtual_clock_reach_on(struct thread *thread, clockid_t clock, int64_t time);

// The monotonic and the real clock start decades apart, so a time shows which of them it is on.
clockid_t virtual_clock_of_time(int64_t time);

// The kernel's number for a CPU clock holds a process's or a thread's id, and a kind.
enum cpu_clock_kind {
	CPU_CLOCK_PROFILING = 0,
	CPU_CLOCK_USER = 1,
	CPU_CLOCK_OF_THREAD = 6,
};

static inline clockid_t cpu_clock(int id, enum cpu_clock_kind kind)
{
	return (clockid_t)(~(unsigned)id << 3 | kind);
}

static inline bool is_cpu_clock(clockid_t clock)
{
	return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

void virtual_clock_add_thread(struct thread *thread);
void virtual_clock_after_fork(struct thread *thread); // The child's CPU time starts from zero.

// Returns false for a system call that reads no clock. The caller does not hold the lock.
bool virtual_clock_syscall(const struct program_call *call, long *result);
