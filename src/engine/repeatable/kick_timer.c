#include "engine/repeatable/kick_timer.h"

#include "engine/collector.h"
#include "engine/repeatable/time_pair.h"
#include "engine/x86/host.h"
#include "runtime/syscall.h"

#include <time.h>

static int timer;
static int64_t due;

void kick_timer_start(const struct thread *thread, int64_t delay)
{
	struct sigevent event = { .sigev_value.sival_ptr = (void *)KICK_VALUE,
				  .sigev_signo = KICK_SIGNAL,
				  .sigev_notify = SIGEV_THREAD_ID,
				  ._sigev_un._tid = thread->tid };
	if (SYSCALL(timer_create, CLOCK_MONOTONIC, &event, &timer) != 0)
		fail("--threads=serial cannot make a timer for a time-out (see `ulimit -i`)");
	due = host_time(CLOCK_MONOTONIC) + delay;
	const struct time_pair interval_and_value[] = { { 0 }, time_to_pair(due, NANOSECOND) };
	SYSCALL(timer_settime, timer, TIMER_ABSTIME, interval_and_value, 0);
}

bool kick_timer_stop(void)
{
	SYSCALL(timer_delete, timer);
	return host_time(CLOCK_MONOTONIC) >= due;
}
