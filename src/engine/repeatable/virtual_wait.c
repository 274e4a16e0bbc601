// The system calls that wait for a time, or set a timer, under the virtual clock.
#include "engine/repeatable/virtual_clock.h"

#include "engine/cache/code_watch.h"
#include "engine/layout.h"
#include "engine/linux/signals.h"
#include "engine/world.h"
#include "engine/x86/host.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <linux/futex.h>
#include <string.h>
#include <time.h>

#define MICROSECOND 1000
#define MILLISECOND 1000000
#define LONGEST_SECONDS (INT64_MAX / NANOSECONDS / 2)

// A program that waits again for one deadline rounds what is left, and has worked in between.
#define SAME_DEADLINE (10l * MILLISECOND)

enum time_form {
	IN_TIMESPEC,
	IN_TIMEVAL,
	IN_MILLISECONDS
};

struct wait {
	uint16_t number;
	uint8_t argument, form;
	int16_t ran_out; // The call's result when it times out.
	bool gets_remainder;
	bool is_absolute;
	clockid_t clock; // The clock of an absolute deadline.
};

static const struct wait waits[] = {
	{ SYS_nanosleep, 0 },
	{ SYS_clock_nanosleep, 2 },
	{ SYS_poll, 2, IN_MILLISECONDS },
	{ SYS_epoll_wait, 3, IN_MILLISECONDS },
	{ SYS_epoll_pwait, 3, IN_MILLISECONDS },
	{ SYS_epoll_pwait2, 3 },
	{ SYS_ppoll, 2, .gets_remainder = true },
	{ SYS_pselect6, 4, .gets_remainder = true },
	{ SYS_select, 4, IN_TIMEVAL, .gets_remainder = true },
	{ SYS_io_getevents, 4 },
	{ SYS_rt_sigtimedwait, 2, .ran_out = -EAGAIN },
	{ SYS_semtimedop, 3, .ran_out = -EAGAIN },
	{ SYS_futex, 3, .ran_out = -ETIMEDOUT },
	{ SYS_futex_waitv, 3, .ran_out = -ETIMEDOUT, .is_absolute = true },
	{ SYS_mq_timedsend, 4, .ran_out = -ETIMEDOUT, .is_absolute = true },
	{ SYS_mq_timedreceive, 4, .ran_out = -ETIMEDOUT, .is_absolute = true },
};

// A timespec or a timeval.
struct time_pair {
	int64_t seconds, fraction;
};

static int64_t unit_of(enum time_form form)
{
	return form == IN_TIMEVAL ? MICROSECOND : 1;
}

// Negative for what the kernel refuses, and for a time that never comes.
static int64_t from_pair(struct time_pair pair, enum time_form form)
{
	if ((uint64_t)pair.seconds > LONGEST_SECONDS ||
	    (uint64_t)pair.fraction >= (uint64_t)(NANOSECONDS / unit_of(form)))
		return -1;
	return pair.seconds * NANOSECONDS + pair.fraction * unit_of(form);
}

static struct time_pair to_pair(int64_t time, enum time_form form)
{
	return (struct time_pair){ time / NANOSECONDS, time % NANOSECONDS / unit_of(form) };
}

// Returns false if the operation's fourth argument is no time.
static bool describe_futex(unsigned operation, struct wait *wait)
{
	unsigned command = operation & FUTEX_CMD_MASK;
	wait->is_absolute = command != FUTEX_WAIT;
	wait->clock = operation & FUTEX_CLOCK_REALTIME || command == FUTEX_LOCK_PI
			      ? CLOCK_REALTIME
			      : CLOCK_MONOTONIC;
	return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI ||
	       command == FUTEX_LOCK_PI2 || command == FUTEX_WAIT_REQUEUE_PI;
}

static bool describe(long number, const uint64_t arguments[6], struct wait *out)
{
	const struct wait *wait = waits;
	while (wait->number != number)
		if (++wait == waits + COUNT_OF(waits))
			return false;
	*out = *wait;
	if (number == SYS_clock_nanosleep) {
		out->is_absolute = arguments[1] & TIMER_ABSTIME;
		out->clock = (clockid_t)arguments[0];
	} else if (number == SYS_futex_waitv) {
		out->clock = (clockid_t)arguments[4];
	}
	return number != SYS_futex || describe_futex(arguments[1], out);
}

static int64_t read_timeout(const struct wait *wait, uint64_t argument)
{
	struct time_pair pair;
	if (wait->form == IN_MILLISECONDS)
		return (int64_t)(int)argument * MILLISECOND;
	return !argument || guest_read(&pair, argument, sizeof(pair)) ? -1
								      : from_pair(pair, wait->form);
}

// Returns the virtual time at which an event ends a wait. That is usually the wait's start, since
// the real duration varies. But a stream of events must not postpone a deadline for ever: once the
// thread's waits for one deadline add up to its timeout in real time, the deadline is reached.
static int64_t end_of_wait(struct thread *thread, int64_t start, int64_t deadline, int64_t waited)
{
	int64_t drift = deadline - thread->awaited_deadline;
	if (drift > SAME_DEADLINE || drift < -SAME_DEADLINE)
		thread->really_waited = 0;
	thread->awaited_deadline = deadline;
	thread->really_waited += waited;
	return deadline - start > SAME_DEADLINE && thread->really_waited >= deadline - start
		       ? deadline
		       : start;
}

static long wait_for(struct thread *thread, const struct wait *wait, const uint64_t given[6],
		     int64_t timeout)
{
	world_lock();
	int64_t start = virtual_clock_read(thread);
	world_unlock();
	if (wait->is_absolute)
		timeout = MAX(virtual_clock_from_absolute(timeout) - start, 0);
	int64_t real_start = host_time(CLOCK_MONOTONIC);
	struct time_pair real =
		to_pair(timeout + (wait->is_absolute ? host_time(wait->clock) : 0), wait->form);
	uint64_t arguments[6];
	memcpy(arguments, given, sizeof(arguments));
	if (wait->form != IN_MILLISECONDS)
		arguments[wait->argument] = (uint64_t)&real;

	long result = signals_pass_on(thread, wait->number, arguments);
	int64_t waited = MIN(host_time(CLOCK_MONOTONIC) - real_start, timeout);
	int64_t end = result == wait->ran_out ? start + timeout
		      : result == -EINTR || result == SYSCALL_RESTART
			      ? start + waited
			      : end_of_wait(thread, start, start + timeout, waited);
	world_lock();
	virtual_clock_reach(end);
	world_unlock();
	struct time_pair remainder = to_pair(start + timeout - end, wait->form);
	if (wait->gets_remainder)
		guest_write(given[wait->argument], &remainder, sizeof(remainder));
	return result;
}

static void note_timer(struct thread *thread, long number, uint64_t id, int64_t delay,
		       int64_t interval)
{
	world_lock();
	virtual_clock_set_timer(thread, (uint64_t)number << 32 | (uint32_t)id, MAX(delay, 0),
				MAX(interval, 0));
	world_unlock();
}

// setitimer, timer_settime and timerfd_settime. An absolute time becomes a delay.
static long set_timer(struct thread *thread, long number, const uint64_t given[6])
{
	bool is_old = number == SYS_setitimer;
	enum time_form form = is_old ? IN_TIMEVAL : IN_TIMESPEC;
	unsigned place = is_old ? 1 : 2;
	struct {
		struct time_pair interval, value;
	} setting;
	if (guest_read(&setting, given[place], sizeof(setting)))
		return signals_pass_on(thread, number, given);

	uint64_t arguments[6];
	memcpy(arguments, given, sizeof(arguments));
	arguments[place] = (uint64_t)&setting;
	int64_t delay = from_pair(setting.value, form);
	if (!is_old && given[1] & TIMER_ABSTIME && delay > 0) {
		world_lock();
		delay = virtual_clock_from_absolute(delay) - virtual_clock_read(thread);
		world_unlock();
		delay = MAX(delay, 1);
		setting.value = to_pair(delay, form);
		arguments[1] = 0;
	}
	// The timer is recorded first, so that our record never expires after the kernel's timer.
	note_timer(thread, number, given[0], delay, from_pair(setting.interval, form));
	long result = signals_pass_on(thread, number, arguments);
	if (result)
		note_timer(thread, number, given[0], 0, 0);
	return result;
}

bool virtual_wait_syscall(struct thread *thread, long number, const uint64_t arguments[6],
			  long *result)
{
	if (number == SYS_timer_settime || number == SYS_timerfd_settime ||
	    (number == SYS_setitimer && !arguments[0])) {
		*result = set_timer(thread, number, arguments);
		return true;
	}
	if (number == SYS_alarm)
		note_timer(thread, SYS_setitimer, 0, (uint32_t)arguments[0] * NANOSECONDS, 0);
	if (number == SYS_timer_delete || number == SYS_close)
		note_timer(thread, number == SYS_close ? SYS_timerfd_settime : SYS_timer_settime,
			   arguments[0], 0, 0);

	struct wait wait;
	int64_t timeout = describe(number, arguments, &wait)
				  ? read_timeout(&wait, arguments[wait.argument])
				  : -1;
	if (timeout < 0)
		return false;
	*result = wait_for(thread, &wait, arguments, timeout);
	return true;
}
