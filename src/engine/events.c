#include "engine/events.h"

#include "engine/collector_link.h"
#include "engine/probe.h"
#include "runtime/syscall.h"

#include <time.h>

static int64_t nanoseconds(clockid_t clock)
{
	struct timespec now = { 0 };
	SYSCALL(clock_gettime, clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

void events_begin_syscall(struct thread *thread)
{
	if (!session->settings.collect_system_time)
		return;
	thread->syscall_cpu_start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
	thread->syscall_start = nanoseconds(CLOCK_MONOTONIC);
}

void events_end_syscall(struct thread *thread)
{
	struct slot *slot = thread->slot;
	if (!thread->syscall_start)
		return;
	int64_t elapsed = nanoseconds(CLOCK_MONOTONIC) - thread->syscall_start;
	int64_t worked = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - thread->syscall_cpu_start;
	thread->syscall_start = 0;
	probe_event(slot, slot->fragment, slot->position, EVENT_SYSCALLS, 1);
	probe_event(slot, slot->fragment, slot->position, EVENT_SYSTEM_TIME, elapsed);
	probe_event(slot, slot->fragment, slot->position, EVENT_SYSTEM_CPU_TIME, worked);
}
