#include "engine/repeatable/timeout.h"

#include "engine/collector.h"
#include "engine/guest_memory.h"
#include "engine/linux/new_interfaces.h"
#include "engine/repeatable/virtual_clock.h"
#include "engine/world.h"
#include "engine/x86/host.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <linux/futex.h>
#include <linux/io_uring.h>
#include <string.h>

enum encoding {
	IN_TIMESPEC,
	IN_TIMEVAL,
	IN_MILLISECONDS,
	IN_URING_ARGUMENT, // The argument's member `ts` points to a timespec.
};

struct timeout_form {
	uint16_t number;
	uint8_t argument, encoding;
	int16_t result;	  // When the call times out.
	bool counts_down; // The kernel leaves the remaining time in the argument.
	bool is_absolute;
};

static const struct timeout_form forms[] = {
	{ SYS_futex, 3, .result = -ETIMEDOUT },
	{ SYS_nanosleep, 0 },
	{ SYS_clock_nanosleep, 2 },
	{ SYS_poll, 2, IN_MILLISECONDS },
	{ SYS_epoll_wait, 3, IN_MILLISECONDS },
	{ SYS_epoll_pwait, 3, IN_MILLISECONDS },
	{ SYS_epoll_pwait2, 3 },
	{ SYS_ppoll, 2, .counts_down = true },
	{ SYS_pselect6, 4, .counts_down = true },
	{ SYS_select, 4, IN_TIMEVAL, .counts_down = true },
	{ SYS_io_getevents, 4 },
	{ SYS_io_pgetevents, 4 },
	{ SYS_io_uring_enter, 4, IN_URING_ARGUMENT, .result = -ETIME },
	{ SYS_rt_sigtimedwait, 2, .result = -EAGAIN },
	{ SYS_semtimedop, 3, .result = -EAGAIN },
	{ SYS_futex_waitv, 3, .result = -ETIMEDOUT, .is_absolute = true },
	{ FUTEX2_WAIT_CALL, 4, .result = -ETIMEDOUT, .is_absolute = true },
	{ SYS_mq_timedsend, 4, .result = -ETIMEDOUT, .is_absolute = true },
	{ SYS_mq_timedreceive, 4, .result = -ETIMEDOUT, .is_absolute = true },
};

static int64_t unit_of(const struct timeout_form *form)
{
	return form->encoding == IN_TIMEVAL ? MICROSECOND : NANOSECOND;
}

static bool describe_futex(unsigned operation, struct timeout *timeout)
{
	unsigned command = operation & FUTEX_CMD_MASK;
	timeout->is_absolute = command != FUTEX_WAIT;
	if (operation & FUTEX_CLOCK_REALTIME || command == FUTEX_LOCK_PI)
		timeout->clock = CLOCK_REALTIME;
	return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI ||
	       command == FUTEX_LOCK_PI2 || command == FUTEX_WAIT_REQUEUE_PI;
}

// Finds the clock, and whether the time is absolute. Returns false if the call's other arguments
// say that there is no time.
static bool describe(long number, const uint64_t arguments[6], struct timeout *timeout)
{
	const unsigned uring_waits = IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG;
	switch (number) {
	case SYS_futex:
		return describe_futex(arguments[1], timeout);
	case SYS_clock_nanosleep:
		timeout->is_absolute = arguments[1] & TIMER_ABSTIME;
		timeout->clock = (clockid_t)arguments[0];
		return true;
	case SYS_futex_waitv:
	case FUTEX2_WAIT_CALL:
		timeout->clock = (clockid_t)arguments[number == SYS_futex_waitv ? 4 : 5];
		return true;
	case SYS_mq_timedsend:
	case SYS_mq_timedreceive:
		timeout->clock = CLOCK_REALTIME;
		return true;
	case SYS_io_uring_enter:
		timeout->is_absolute = arguments[3] & URING_ABSOLUTE_TIME;
		return (arguments[3] & (uring_waits | URING_REGISTERED_ARGUMENT)) == uring_waits;
	default:
		return true;
	}
}

// select takes any number of microseconds.
static struct time_pair carry_seconds(struct time_pair pair)
{
	const int64_t per_second = SECOND / MICROSECOND;
	uint64_t seconds = (uint64_t)pair.seconds + pair.fraction / per_second;
	return (struct time_pair){ (int64_t)seconds, pair.fraction % per_second };
}

// Returns a negative number if the call has no time limit, or an invalid one.
static int64_t read_time(struct timeout *timeout, uint64_t argument)
{
	const struct timeout_form *form = timeout->form;
	struct io_uring_getevents_arg extended;
	struct time_pair pair;
	if (form->encoding == IN_MILLISECONDS)
		return (int)argument * MILLISECOND;
	if (form->encoding == IN_URING_ARGUMENT)
		argument = guest_read(&extended, argument, sizeof(extended)) ? 0 : extended.ts;
	if (!argument)
		return NEVER;
	bool is_readable = guest_read(&pair, argument, sizeof(pair)) == 0;
	if (is_readable && form->encoding == IN_TIMEVAL)
		pair = carry_seconds(pair);
	timeout->is_refused = !is_readable || !time_pair_is_valid(pair, unit_of(form));
	return timeout->is_refused ? NEVER : time_from_pair(pair, unit_of(form));
}

void timeout_start(struct program_call *call, int64_t duration)
{
	world_lock();
	call->timeout.start = virtual_clock_read(call->thread);
	world_unlock();
	call->timeout.duration = duration;
	call->timeout.real_deadline = host_time(CLOCK_MONOTONIC) + duration;
}

static void start_with_virtual_deadline(struct program_call *call, int64_t deadline)
{
	struct timeout *timeout = &call->timeout;
	timeout_start(call, 0);
	world_lock();
	int64_t left = deadline - virtual_clock_time_on(call->thread, timeout->clock);
	world_unlock();
	timeout->duration = MAX(left, 0);
	timeout->real_deadline += timeout->duration;
}

void timeout_note_real_reading(struct thread *thread, int64_t time)
{
	world_lock();
	thread->repeatable.clock.real_lead = time - virtual_clock_read(thread);
	world_unlock();
}

// The order of threads follows their virtual deadlines, which must not depend on how long ago the
// program worked out the real one. So that is converted by how far the two clocks were apart at the
// thread's last reading. If the result is far off, the reading was of another clock or in the vDSO:
// the time that is really left is then rounded up to milliseconds.
static void start_with_real_deadline(struct program_call *call, int64_t deadline)
{
	struct timeout *timeout = &call->timeout;
	int64_t really_left = deadline - host_time(timeout->clock);
	timeout_start(call, MAX(really_left, 0));
	int64_t left = deadline - call->thread->repeatable.clock.real_lead - timeout->start;
	if (left - really_left > SECOND || really_left - left > SECOND)
		left = (really_left + MILLISECOND - 1) / MILLISECOND * MILLISECOND;
	timeout->duration = MAX(left, NANOSECOND); // 0 would mean not to wait at all.
}

void timeout_read(struct program_call *call)
{
	struct timeout *timeout = &call->timeout;
	*timeout = (struct timeout){ .clock = CLOCK_MONOTONIC, .duration = NEVER };
	const struct timeout_form *form = forms;
	while (form->number != call->number)
		if (++form == forms + COUNT_OF(forms))
			return;
	timeout->is_absolute = form->is_absolute;
	if (!describe(call->number, call->arguments, timeout))
		return;
	timeout->form = form;
	int64_t time = read_time(timeout, call->arguments[form->argument]);
	if (time < 0)
		return;
	if (!timeout->is_absolute)
		timeout_start(call, time);
	else if (session->settings.repeatable)
		start_with_virtual_deadline(call, time);
	else
		start_with_real_deadline(call, time);
}

long timeout_make_call(const struct program_call *call, int64_t duration)
{
	const struct timeout *timeout = &call->timeout;
	const struct timeout_form *form = timeout->form;
	if (!form || (duration == NEVER && timeout->duration == NEVER))
		return program_call_make(call);
	uint64_t arguments[6], *argument = &arguments[form->argument];
	memcpy(arguments, call->arguments, sizeof(arguments));
	int64_t base = timeout->is_absolute ? host_time(timeout->clock) : 0;
	struct time_pair pair = time_to_pair(base + duration, unit_of(form));
	uint64_t pointer = duration == NEVER ? 0 : (uint64_t)&pair;
	struct io_uring_getevents_arg extended;
	if (form->encoding == IN_MILLISECONDS) {
		*argument = duration == NEVER ? NEVER : (duration + MILLISECOND - 1) / MILLISECOND;
	} else if (form->encoding == IN_URING_ARGUMENT) {
		if (guest_read(&extended, *argument, sizeof(extended)))
			return -EFAULT;
		extended.ts = pointer;
		*argument = (uint64_t)&extended;
	} else {
		*argument = pointer;
	}
	return call->make(call->thread, call->number, arguments);
}

long timeout_make_call_at_once(const struct program_call *call)
{
	return timeout_make_call(call, 0);
}

long timeout_result(const struct program_call *call)
{
	return call->timeout.form->result;
}

void timeout_report_left(const struct program_call *call, long result, int64_t left)
{
	const struct timeout_form *form = call->timeout.form;
	bool is_sleep = call->number == SYS_nanosleep || call->number == SYS_clock_nanosleep;
	uint64_t address = 0;
	if (form->counts_down)
		address = call->arguments[form->argument];
	else if (is_sleep && result == -EINTR && !call->timeout.is_absolute)
		address = call->arguments[form->argument + 1];
	struct time_pair pair = time_to_pair(MAX(left, 0), unit_of(form));
	if (address)
		guest_write(address, &pair, sizeof(pair));
}
