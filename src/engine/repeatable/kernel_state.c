#include "engine/repeatable/kernel_state.h"

#include "engine/collector.h"
#include "engine/repeatable/virtual_clock.h"
#include "engine/world.h"
#include "engine/x86/host.h"
#include "runtime/syscall.h"

// A stall ends by itself, unless it needs another thread: one that serves a userfaultfd, say.
#define LONGEST_STALL (2 * SECOND)

static char state_letter(int tid)
{
	session->mailbox.thread_state.thread_id = tid;
	return (char)collector_request(REQUEST_THREAD_STATE);
}

enum kernel_state kernel_state_of(int tid)
{
	char letter = state_letter(tid);
	if (letter == 'R' || world_is_wanted())
		return KERNEL_BUSY;
	return letter == 'D' ? KERNEL_STALLED : KERNEL_ASLEEP;
}

void kernel_state_await_end(int pid, int tid)
{
	static const struct timespec pause = { .tv_nsec = 20 * MICROSECOND };
	// The first thread stays as a zombie.
	while (SYSCALL(tgkill, pid, tid, 0) == 0 &&
	       (tid != pid || (state_letter(tid) ?: 'Z') != 'Z'))
		SYSCALL(nanosleep, &pause, 0);
}

enum kernel_state kernel_state_watch(const struct thread *thread)
{
	static int last_tid;
	static int64_t last_cpu_time, still_since;
	int64_t cpu_time = host_time(cpu_clock(thread->tid, CPU_CLOCK_OF_THREAD));
	int64_t now = host_time(CLOCK_MONOTONIC);
	if (thread->tid != last_tid || cpu_time != last_cpu_time) {
		last_tid = thread->tid;
		last_cpu_time = cpu_time;
		still_since = now;
		return KERNEL_BUSY;
	}
	enum kernel_state state = kernel_state_of(thread->tid);
	return state == KERNEL_STALLED && now - still_since < LONGEST_STALL ? KERNEL_BUSY : state;
}
