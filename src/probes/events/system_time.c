// --collect-systime: counts and times system calls.
#include "engine/collector.h"
#include "engine/probe.h"
#include "engine/thread.h"
#include "engine/x86/host.h"
#include "probes/events/rare.h"

#include <time.h>

void probe_syscall_begins(struct thread *thread)
{
	if (!session->settings.rare_events.is_wanted[EVENT_SYSCALLS])
		return;
	thread->syscall_cpu_start = host_time(CLOCK_THREAD_CPUTIME_ID);
	thread->syscall_start = host_time(CLOCK_MONOTONIC);
}

void probe_syscall_ends(struct thread *thread, uint32_t fragment, uint32_t position)
{
	struct slot *slot = thread->slot;
	if (!thread->syscall_start)
		return;
	int64_t elapsed = host_time(CLOCK_MONOTONIC) - thread->syscall_start;
	int64_t worked = host_time(CLOCK_THREAD_CPUTIME_ID) - thread->syscall_cpu_start;
	thread->syscall_start = 0;
	rare_event_add(slot, fragment, position, EVENT_SYSCALLS, 1);
	rare_event_add(slot, fragment, position, EVENT_SYSTEM_TIME, elapsed);
	rare_event_add(slot, fragment, position, EVENT_SYSTEM_CPU_TIME, worked);
}
