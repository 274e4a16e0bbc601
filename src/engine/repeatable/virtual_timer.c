#include "engine/repeatable/virtual_timer.h"

#include "engine/guest_memory.h"
#include "engine/repeatable/virtual_clock.h"
#include "engine/world.h"
#include "engine/x86/host.h"
#include "runtime/map.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <string.h>
#include <sys/time.h>

enum timer_kind {
	TIMER_OF_PROCESS, // From setitimer or alarm.
	TIMER_POSIX,
	TIMER_DESCRIPTOR,
};

struct timer_name {
	enum timer_kind kind;
	int id;
};

struct timer {
	struct timer_name name;
	clockid_t clock; // CLOCK_MONOTONIC, or a CPU clock.
	bool is_armed;
	int64_t due, really_due; // On that clock, virtual and real.
	int64_t interval;
};

// An itimerspec or an itimerval.
struct timer_setting {
	struct time_pair interval, value;
};

static struct timer *timers;
static size_t timer_count, timer_capacity;
static struct map places; // From a name to its index in `timers`, plus one.

// No timer needs a look before the monotonic clock shows this. It is 0 while a CPU timer is armed.
static int64_t next_look = INT64_MAX;
static int64_t last_expiry; // When one was last found to have expired.

static struct timer *find_timer(struct timer_name name)
{
	uint32_t place = map_get(&places, (uint32_t)name.id, name.kind);
	return place ? &timers[place - 1] : NULL;
}

static void put_timer(size_t index, struct timer timer)
{
	timers[index] = timer;
	map_put(&places, (uint32_t)timer.name.id, timer.name.kind, index + 1);
}

static void remove_timer(struct timer_name name)
{
	const struct timer *timer = find_timer(name);
	if (!timer)
		return;
	put_timer(timer - timers, timers[--timer_count]);
	map_remove(&places, (uint32_t)name.id, name.kind);
}

static struct timer *add_timer(struct timer_name name, clockid_t clock)
{
	remove_timer(name);
	if (timer_count == timer_capacity) {
		timer_capacity = 2 * timer_capacity + PAGE_SIZE / sizeof(*timers);
		timers = pages_grow(timers, timer_count * sizeof(*timers),
				    timer_capacity * sizeof(*timers));
	}
	put_timer(timer_count, (struct timer){ name, clock });
	return &timers[timer_count++];
}

static void plan_look(const struct timer *timer)
{
	if (timer->is_armed)
		next_look = is_cpu_clock(timer->clock) ? 0 : MIN(next_look, timer->really_due);
}

static void pass_if_expired(struct thread *thread, struct timer *timer, int64_t now)
{
	int64_t late =
		(is_cpu_clock(timer->clock) ? host_time(timer->clock) : now) - timer->really_due;
	if (late < 0)
		return;
	int64_t repeats = timer->interval ? late - late % timer->interval : 0;
	virtual_clock_reach_on(thread, timer->clock, timer->due + repeats);
	last_expiry = now;
	timer->is_armed = timer->interval;
	timer->due += repeats + timer->interval;
	timer->really_due += repeats + timer->interval;
}

void virtual_timer_catch_up(struct thread *thread)
{
	int64_t now = next_look == INT64_MAX ? 0 : host_time(CLOCK_MONOTONIC);
	if (now < next_look)
		return;
	next_look = INT64_MAX;
	for (struct timer *timer = timers; timer < timers + timer_count; timer++) {
		if (timer->is_armed)
			pass_if_expired(thread, timer, now);
		plan_look(timer);
	}
}

bool virtual_timer_expired_since(struct thread *thread, int64_t real_time)
{
	virtual_timer_catch_up(thread);
	return last_expiry >= real_time;
}

void virtual_timer_after_fork(void)
{
	for (size_t i = timer_count; i--;)
		if (timers[i].name.kind != TIMER_DESCRIPTOR)
			remove_timer(timers[i].name);
}

static clockid_t clock_of(struct timer_name name)
{
	if (name.kind == TIMER_OF_PROCESS && name.id != ITIMER_REAL)
		return cpu_clock(0, name.id == ITIMER_PROF ? CPU_CLOCK_PROFILING : CPU_CLOCK_USER);
	const struct timer *timer = find_timer(name);
	return timer ? timer->clock : CLOCK_MONOTONIC;
}

// Returns NEVER if the timer is not known to be armed.
static int64_t time_left(struct thread *thread, struct timer_name name)
{
	const struct timer *timer = find_timer(name);
	if (!timer || !timer->is_armed)
		return NEVER;
	return MAX(timer->due - virtual_clock_time_on(thread, timer->clock), MICROSECOND);
}

static int64_t unit_of(struct timer_name name)
{
	return name.kind == TIMER_OF_PROCESS ? MICROSECOND : NANOSECOND;
}

// Corrects a setting that the kernel has written, unless the kernel says that the timer is stopped.
static void report_left(struct timer_name name, uint64_t address, int64_t left)
{
	struct timer_setting setting;
	if (left == NEVER || !address || guest_read(&setting, address, sizeof(setting)) ||
	    !time_from_pair(setting.value, unit_of(name)))
		return;
	setting.value = time_to_pair(left, unit_of(name));
	guest_write(address, &setting, sizeof(setting));
}

static long get_timer(const struct program_call *call, enum timer_kind kind)
{
	struct timer_name name = { kind, (int)call->arguments[0] };
	world_lock();
	virtual_clock_read(call->thread);
	int64_t left = time_left(call->thread, name);
	world_unlock();
	long result = program_call_make(call);
	if (result == 0)
		report_left(name, call->arguments[1], left);
	return result;
}

// A change to a timer. It is prepared before the system call, so that the record never expires
// after the kernel's timer, and it is kept only if the call succeeds.
struct timer_change {
	struct timer timer;
	int64_t delay, old_left;
};

// A time of 0 stops the timer, and a negative one never comes.
static struct timer_change prepare_change(struct thread *thread, struct timer_name name,
					  int64_t time, bool is_absolute)
{
	world_lock();
	if (time > 0)
		virtual_clock_read(thread);
	clockid_t clock = clock_of(name);
	if (is_absolute && time > 0) {
		clockid_t base = is_cpu_clock(clock) ? clock : virtual_clock_of_time(time);
		time -= virtual_clock_time_on(thread, base);
		time = MAX(time, NANOSECOND);
	}
	struct timer timer = { name, clock, .is_armed = time > 0,
			       .due = virtual_clock_time_on(thread, clock) + time,
			       .really_due = host_time(clock) + time };
	struct timer_change change = { timer, time, time_left(thread, name) };
	world_unlock();
	return change;
}

static void keep_change(const struct timer_change *change)
{
	world_lock();
	*add_timer(change->timer.name, change->timer.clock) = change->timer;
	plan_look(&change->timer);
	world_unlock();
}

// The kernel gets an absolute time as a delay.
static long set_timer(const struct program_call *call, enum timer_kind kind)
{
	struct timer_name name = { kind, (int)call->arguments[0] };
	bool has_flags = kind != TIMER_OF_PROCESS;
	bool is_absolute = has_flags && call->arguments[1] & TIMER_ABSTIME;
	uint64_t arguments[6], *new_setting = &arguments[1 + has_flags];
	memcpy(arguments, call->arguments, sizeof(arguments));
	struct timer_setting setting = { 0 };
	if (*new_setting && guest_read(&setting, *new_setting, sizeof(setting)))
		return program_call_make(call);

	struct timer_change change = prepare_change(
		call->thread, name, time_from_pair(setting.value, unit_of(name)), is_absolute);
	change.timer.interval = MAX(time_from_pair(setting.interval, unit_of(name)), 0);
	if (is_absolute && change.delay > 0) {
		setting.value = time_to_pair(change.delay, NANOSECOND);
		*new_setting = (uint64_t)&setting;
		arguments[1] &= ~TIMER_ABSTIME;
	}
	long result = call->make(call->thread, call->number, arguments);
	if (result == 0) {
		keep_change(&change);
		report_left(name, new_setting[1], change.old_left);
	}
	return result;
}

static long set_alarm(const struct program_call *call)
{
	struct timer_name name = { TIMER_OF_PROCESS, ITIMER_REAL };
	struct timer_change change =
		prepare_change(call->thread, name, (uint32_t)call->arguments[0] * SECOND, false);
	long result = program_call_make(call);
	if (syscall_failed(result))
		return result;
	keep_change(&change);
	if (!result || change.old_left == NEVER)
		return result;
	return MAX((change.old_left + SECOND / 2) / SECOND, 1);
}

static long create_timer(const struct program_call *call)
{
	struct timer_name name = { TIMER_POSIX };
	clockid_t clock = (clockid_t)call->arguments[0];
	long result = program_call_make(call);
	if (result || guest_read(&name.id, call->arguments[2], sizeof(name.id)))
		return result;
	// Other threads will read the clock too, so it must name its thread.
	if (clock == CLOCK_THREAD_CPUTIME_ID || clock == cpu_clock(0, CPU_CLOCK_OF_THREAD))
		clock = cpu_clock(call->thread->tid, CPU_CLOCK_OF_THREAD);
	world_lock();
	add_timer(name, is_cpu_clock(clock) ? clock : CLOCK_MONOTONIC);
	world_unlock();
	return result;
}

static void forget_timer(enum timer_kind kind, uint64_t id)
{
	world_lock();
	remove_timer((struct timer_name){ kind, (int)id });
	world_unlock();
}

bool virtual_timer_syscall(const struct program_call *call, long *result)
{
	long number = call->number;
	// A vfork child, for one, has descriptors and an alarm of its own.
	if (call->thread->process && (number == SYS_close || number == SYS_alarm ||
				      number == SYS_setitimer || number == SYS_getitimer))
		return false;
	if (number == SYS_timer_delete || number == SYS_close)
		forget_timer(number == SYS_close ? TIMER_DESCRIPTOR : TIMER_POSIX,
			     call->arguments[0]);
	if (number == SYS_alarm)
		*result = set_alarm(call);
	else if (number == SYS_timer_create)
		*result = create_timer(call);
	else if (number == SYS_setitimer || number == SYS_getitimer)
		*result = (number == SYS_setitimer ? set_timer : get_timer)(call, TIMER_OF_PROCESS);
	else if (number == SYS_timer_settime || number == SYS_timerfd_settime)
		*result = set_timer(call,
				    number == SYS_timer_settime ? TIMER_POSIX : TIMER_DESCRIPTOR);
	else if (number == SYS_timer_gettime || number == SYS_timerfd_gettime)
		*result = get_timer(call,
				    number == SYS_timer_gettime ? TIMER_POSIX : TIMER_DESCRIPTOR);
	else
		return false;
	return true;
}
