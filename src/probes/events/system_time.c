#include "engine/events.h"

#include "engine/collector.h"
#include "engine/probe.h"
#include "engine/x86/host.h"

#include <time.h>

void events_begin_syscall(struct thread *thread)
{
	if (!session->settings.collect_system_time)
		return;
	thread->syscall_cpu_start = host_time(CLOCK_THREAD_CPUTIME_ID);
	thread->syscall_start = host_time(CLOCK_MONOTONIC);
}

void events_end_syscall(struct thread *thread)
{
	struct slot *slot = thread->slot;
	if (!thread->syscall_start)
		return;
	int64_t elapsed = host_time(CLOCK_MONOTONIC) - thread->syscall_start;
	int64_t worked = host_time(CLOCK_THREAD_CPUTIME_ID) - thread->syscall_cpu_start;
	thread->syscall_start = 0;
	probe_event(slot, slot->fragment, slot->position, EVENT_SYSCALLS, 1);
	probe_event(slot, slot->fragment, slot->position, EVENT_SYSTEM_TIME, elapsed);
	probe_event(slot, slot->fragment, slot->position, EVENT_SYSTEM_CPU_TIME, worked);
}
