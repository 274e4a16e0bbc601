#include "engine/repeatable/virtual_clock.h"

#include "engine/collector.h"
#include "engine/guest_memory.h"
#include "engine/mode.h"
#include "engine/repeatable/virtual_timer.h"
#include "engine/world.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/times.h>
#include <sys/timex.h>

#define REAL_START (1767225600 * SECOND) // 2026-01-01 00:00 UTC.
#define MONOTONIC_START (100000 * SECOND)
#define COST_OF_READING MICROSECOND // So that a loop that waits for the clock ends in good time.
#define TICK (10 * MILLISECOND)
#define THREAD_CLOCK_BIT 4

static int64_t elapsed, worked;

static int64_t executed_in(const struct slot *slot)
{
	return slot ? slot->cleared + session_executed_by(session, slot) : 0;
}

static int64_t executed_by(const struct thread *thread)
{
	return executed_in(thread->counted_slot) + executed_in(thread->private_slot);
}

void virtual_clock_add_thread(struct thread *thread)
{
	thread->repeatable.clock =
		(struct thread_clock){ .executed_at_reading = executed_by(thread) };
}

void virtual_clock_after_fork(struct thread *thread)
{
	worked = 0;
	thread->repeatable.clock = (struct thread_clock){ 0 };
}

void virtual_clock_add_work(struct thread *thread, int64_t duration)
{
	elapsed += duration;
	worked += duration;
	thread->repeatable.clock.worked += duration;
}

int64_t virtual_clock_read(struct thread *thread)
{
	struct thread_clock *clock = &thread->repeatable.clock;
	int64_t executed = executed_by(thread);
	int64_t step = mode_counts() ? MAX(executed - clock->executed_at_reading, 0) : 0;
	clock->executed_at_reading = executed;
	virtual_clock_add_work(thread, step + COST_OF_READING);
	virtual_timer_catch_up(thread);
	return elapsed;
}

int64_t virtual_clock_now(void)
{
	return elapsed;
}

void virtual_clock_reach(int64_t time)
{
	elapsed = MAX(elapsed, time);
}

// Returns NULL for the clock of a whole process.
static struct thread *owner_of_cpu_clock(struct thread *caller, clockid_t clock)
{
	if (clock >= 0)
		return clock == CLOCK_THREAD_CPUTIME_ID ? caller : NULL;
	if (!(clock & THREAD_CLOCK_BIT))
		return NULL;
	for (uint32_t i = 0; i < session->slot_count; i++)
		if (threads[i]->tid == ~(clock >> 3) && threads[i]->slot->state != SLOT_FREE)
			return threads[i];
	return caller;
}

int64_t virtual_clock_time_on(struct thread *thread, clockid_t clock)
{
	if (is_cpu_clock(clock)) {
		const struct thread *owner = owner_of_cpu_clock(thread, clock);
		return owner ? owner->repeatable.clock.worked : worked;
	}
	bool is_real = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
		       clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
	return (is_real ? REAL_START : MONOTONIC_START) + elapsed;
}

__attribute__((nonnull)) void virtual_clock_reach_on(struct thread *thread, clockid_t clock,
						     int64_t time)
{
	int64_t step = MAX(time - virtual_clock_time_on(thread, clock), 0);
	if (is_cpu_clock(clock))
		virtual_clock_add_work(owner_of_cpu_clock(thread, clock) ?: thread, step);
	else
		elapsed += step;
}

clockid_t virtual_clock_of_time(int64_t time)
{
	return time > REAL_START / 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

static int64_t read_on(struct thread *thread, clockid_t clock)
{
	world_lock();
	virtual_clock_read(thread);
	int64_t time = virtual_clock_time_on(thread, clock);
	world_unlock();
	return time;
}

// A null pointer asks for nothing.
static long put_number(uint64_t address, int64_t number, size_t size)
{
	return address ? guest_write(address, &number, size) : 0;
}

static long put_time(uint64_t address, int64_t time, int64_t unit)
{
	struct time_pair pair = time_to_pair(time, unit);
	return address ? guest_write(address, &pair, sizeof(pair)) : 0;
}

static long answer_times(struct thread *thread, uint64_t address)
{
	struct tms times = { .tms_utime = read_on(thread, CLOCK_PROCESS_CPUTIME_ID) / TICK };
	if (address)
		guest_write(address, &times, sizeof(times));
	return read_on(thread, CLOCK_MONOTONIC) / TICK;
}

static long answer_usage(struct thread *thread, int who, uint64_t address)
{
	int64_t time = read_on(thread, who == RUSAGE_THREAD ? CLOCK_THREAD_CPUTIME_ID
							    : CLOCK_PROCESS_CPUTIME_ID);
	guest_write(address, &(struct rusage){ 0 }, sizeof(struct rusage));
	return put_time(address, who == RUSAGE_CHILDREN ? 0 : time, MICROSECOND);
}

static void answer_adjustment(struct thread *thread, uint64_t address)
{
	int status = 0;
	guest_read(&status, address + offsetof(struct timex, status), sizeof(status));
	put_time(address + offsetof(struct timex, time), read_on(thread, CLOCK_REALTIME),
		 status & STA_NANO ? NANOSECOND : MICROSECOND);
}

// Replaces the times that the kernel has given, and returns the call's result.
static long answer(const struct program_call *call, long result)
{
	struct thread *thread = call->thread;
	const uint64_t *arguments = call->arguments;
	switch (call->number) {
	case SYS_clock_gettime:
		return put_time(arguments[1], read_on(thread, (clockid_t)arguments[0]), NANOSECOND);
	case SYS_gettimeofday:
		return put_time(arguments[0], read_on(thread, CLOCK_REALTIME), MICROSECOND);
	case SYS_time:
		result = read_on(thread, CLOCK_REALTIME) / SECOND;
		return put_number(arguments[0], result, sizeof(time_t)) ?: result;
	case SYS_times:
		return answer_times(thread, arguments[0]);
	case SYS_getrusage:
		return answer_usage(thread, (int)arguments[0], arguments[1]);
	case SYS_getcpu:
		put_number(arguments[0], 0, sizeof(unsigned));
		return put_number(arguments[1], 0, sizeof(unsigned));
	case SYS_sysinfo:
		return put_number(arguments[0] + offsetof(struct sysinfo, uptime),
				  (MONOTONIC_START + virtual_clock_now()) / SECOND, sizeof(long));
	default:
		answer_adjustment(thread, arguments[call->number == SYS_clock_adjtime]);
		return result;
	}
}

bool virtual_clock_syscall(const struct program_call *call, long *result)
{
	switch (call->number) {
	case SYS_clock_gettime:
	case SYS_gettimeofday:
	case SYS_time:
	case SYS_times:
	case SYS_getrusage:
	case SYS_getcpu:
	case SYS_sysinfo:
	case SYS_adjtimex:
	case SYS_clock_adjtime:
		// The kernel finds the errors, and gives whatever is not a time.
		*result = program_call_make(call);
		if (!syscall_failed(*result))
			*result = answer(call, *result);
		return true;
	default:
		return false;
	}
}
