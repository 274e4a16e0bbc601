#include "engine/repeatable/virtual_clock.h"

#include "engine/cache/code_watch.h"
#include "engine/collector.h"
#include "engine/mode.h"
#include "engine/world.h"
#include "engine/x86/host.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>

#define REAL_START (1767225600 * NANOSECONDS) // 2026-01-01 00:00 UTC.
#define MONOTONIC_START (100000 * NANOSECONDS)
#define COST_OF_READING 1000 // So that a loop that waits for the clock ends in good time.
#define NANOSECONDS_PER_TICK 10000000
#define MOST_TIMERS 64

struct timer {
	uint64_t key;
	int64_t due, really_due, interval; // `due` is 0 while the timer is stopped.
};

static int64_t elapsed, worked;
static struct timer timers[MOST_TIMERS];
static unsigned timer_count;

static int64_t executed_in(const struct slot *slot)
{
	return slot ? slot->cleared + session_executed_by(session, slot) : 0;
}

static void add_instructions(struct thread *thread)
{
	int64_t executed = executed_in(thread->counted_slot) + executed_in(thread->private_slot);
	// A forked child's count starts again.
	int64_t step = mode_counts() ? MAX(executed - thread->executed_at_reading, 0) : 0;
	thread->executed_at_reading = executed;
	elapsed += step + COST_OF_READING;
	worked += step + COST_OF_READING;
}

void virtual_clock_reach(int64_t time)
{
	elapsed = MAX(elapsed, time);
}

static void pass_expired_timers(void)
{
	int64_t now = timer_count ? host_time(CLOCK_MONOTONIC) : 0;
	for (struct timer *timer = timers; timer < timers + timer_count; timer++) {
		if (!timer->due || now < timer->really_due)
			continue;
		int64_t late = now - timer->really_due;
		int64_t repeats = timer->interval ? late - late % timer->interval : 0;
		virtual_clock_reach(timer->due + repeats);
		timer->due = timer->interval ? timer->due + repeats + timer->interval : 0;
		timer->really_due += repeats + timer->interval;
	}
}

int64_t virtual_clock_read(struct thread *thread)
{
	add_instructions(thread);
	pass_expired_timers();
	return elapsed;
}

int64_t virtual_clock_from_absolute(int64_t time)
{
	return time - (time > REAL_START / 2 ? REAL_START : MONOTONIC_START);
}

void virtual_clock_set_timer(struct thread *thread, uint64_t key, int64_t delay, int64_t interval)
{
	struct timer *place = timers + timer_count;
	for (struct timer *timer = timers; timer < timers + timer_count; timer++) {
		if (timer->key == key)
			timer->due = 0;
		if (!timer->due)
			place = timer;
	}
	if (!delay || place == timers + MOST_TIMERS)
		return;
	*place = (struct timer){ key, virtual_clock_read(thread) + delay,
				 host_time(CLOCK_MONOTONIC) + delay, interval };
	timer_count = MAX(timer_count, place - timers + 1);
}

static int64_t time_on(struct thread *thread, clockid_t clock)
{
	world_lock();
	int64_t now = virtual_clock_read(thread), cpu_time = worked;
	world_unlock();
	switch (clock) {
	case CLOCK_REALTIME:
	case CLOCK_REALTIME_COARSE:
	case CLOCK_REALTIME_ALARM:
	case CLOCK_TAI:
		return REAL_START + now;
	case CLOCK_PROCESS_CPUTIME_ID:
	case CLOCK_THREAD_CPUTIME_ID:
		return cpu_time;
	default:
		// The negative ones are the CPU clocks of named processes and threads.
		return clock < 0 ? cpu_time : MONOTONIC_START + now;
	}
}

static struct timeval as_timeval(int64_t time)
{
	return (struct timeval){ time / NANOSECONDS, time % NANOSECONDS / 1000 };
}

// A null pointer asks for nothing.
#define PUT(address, ...) \
	((address) ? guest_write(address, &(__VA_ARGS__), sizeof(__VA_ARGS__)) : 0)

static long answer(struct thread *thread, long number, const uint64_t arguments[6])
{
	if (number == SYS_clock_gettime) {
		int64_t now = time_on(thread, (clockid_t)arguments[0]);
		return PUT(arguments[1], (struct timespec){ now / NANOSECONDS, now % NANOSECONDS });
	}
	if (number == SYS_gettimeofday) {
		struct timeval now = as_timeval(time_on(thread, CLOCK_REALTIME));
		return PUT(arguments[0], now);
	}
	if (number == SYS_time) {
		time_t now = time_on(thread, CLOCK_REALTIME) / NANOSECONDS;
		return PUT(arguments[0], now) ?: now;
	}
	if (number == SYS_getcpu)
		return PUT(arguments[0], (unsigned){ 0 }) ?: PUT(arguments[1], (unsigned){ 0 });

	int64_t cpu_time = time_on(thread, CLOCK_PROCESS_CPUTIME_ID);
	if (number == SYS_times)
		return PUT(arguments[0], (struct tms){ cpu_time / NANOSECONDS_PER_TICK })
			       ?: time_on(thread, CLOCK_MONOTONIC) / NANOSECONDS_PER_TICK;
	bool of_children = (int)arguments[0] == RUSAGE_CHILDREN;
	return PUT(arguments[1], (struct rusage){ as_timeval(of_children ? 0 : cpu_time) });
}

bool virtual_clock_syscall(struct thread *thread, long number, const uint64_t arguments[6],
			   long *result)
{
	if (number != SYS_clock_gettime && number != SYS_gettimeofday && number != SYS_time &&
	    number != SYS_times && number != SYS_getrusage && number != SYS_getcpu)
		return false;
	// The kernel finds the errors, and gives the time zone.
	*result = raw_syscall(number, (long)arguments[0], (long)arguments[1], 0, 0, 0, 0);
	if (!syscall_failed(*result))
		*result = answer(thread, number, arguments);
	return true;
}
