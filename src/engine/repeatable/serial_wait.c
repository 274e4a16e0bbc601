#include "engine/repeatable/serial_wait.h"

#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/linux/signals.h"
#include "engine/repeatable/doze.h"
#include "engine/repeatable/serial.h"
#include "engine/repeatable/timeout.h"
#include "engine/repeatable/turns.h"
#include "engine/repeatable/virtual_clock.h"
#include "engine/repeatable/virtual_wait.h"
#include "engine/world.h"
#include "engine/x86/host.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

// The kernel times a sleep on a CPU clock.
static bool has_deadline(const struct program_call *call)
{
	return call->timeout.duration != NEVER && !is_cpu_clock(call->timeout.clock);
}

// Returns the deadline.
static int64_t begin_wait(const struct program_call *call, struct wait wait)
{
	serial_end_slice(call->thread);
	wait.duration = call->timeout.duration;
	wait.real_deadline = call->timeout.real_deadline;
	wait.idled_at_start = turns_time_idled();
	turn_of(call->thread)->wait = wait;
	return has_deadline(call) ? call->timeout.start + call->timeout.duration : NEVER;
}

static void end_wait(const struct program_call *call)
{
	const struct wait *wait = &turn_of(call->thread)->wait;
	int64_t idled = turns_time_idled() - wait->idled_at_start;
	serial_begin_slice(call->thread);
	if (!session->settings.repeatable || !has_deadline(call) || wait->end == WAIT_TIMED_OUT)
		return;
	if (doze_holds_signal(call->thread))
		virtual_wait_end_by_signal(call, idled);
	else
		virtual_wait_end_by_event(call, idled);
}

enum wait_end serial_wait(const struct program_call *call, struct wait wait,
			  struct thread_list *list)
{
	enum wait_end end = turns_wait(call->thread, list, begin_wait(call, wait));
	end_wait(call);
	return end;
}

long serial_wait_in_kernel(const struct program_call *call, struct wait wait)
{
	struct thread *thread = call->thread;
	if (call->timeout.is_refused)
		return program_call_make(call);
	if (call->timeout.duration == 0)
		return timeout_make_call_at_once(call);
	serial_lock(thread);
	int64_t deadline = begin_wait(call, wait);
	if (doze_holds_signal(thread)) {
		serial_begin_slice(thread);
		world_unlock();
		return SYSCALL_RESTART;
	}
	turns_step_aside(thread, deadline);
	world_unlock();

	long result =
		deadline == NEVER ? virtual_wait_syscall(call) : timeout_make_call(call, NEVER);

	serial_lock(thread);
	bool has_timed_out = turn_of(thread)->wait.end == WAIT_TIMED_OUT;
	end_wait(call);
	world_unlock();
	bool took_kick = call->number == SYS_rt_sigtimedwait && result == KICK_SIGNAL;
	// The kick may have come before the call could even begin.
	if (has_timed_out && (result == SYSCALL_RESTART || result == -EINTR || took_kick))
		result = serial_attempt(call, timeout_make_call_at_once);
	if (has_timed_out && result == SYSCALL_RESTART)
		result = timeout_result(call);
	return serial_finish(call, result);
}

long serial_attempt(const struct program_call *call, long (*attempt)(const struct program_call *))
{
	while (!doze_holds_signal(call->thread)) {
		long result = attempt(call);
		if (result != SYSCALL_RESTART)
			return result;
		serial_lock(call->thread);
		doze_hold_attention(call->thread);
		world_unlock();
	}
	return SYSCALL_RESTART;
}

long serial_interrupted(const struct thread *thread, bool obeys_restart_flag)
{
	for (uint32_t i = 0; i < thread->caught_count; i++) {
		int number = thread->caught[i].info.si_signo;
		const struct signal_action *action = &thread->actions[number];
		if (!(thread->mask & SIGNAL_BIT(number)) && action->handler > (uint64_t)SIG_IGN)
			return obeys_restart_flag && action->flags & SA_RESTART ? SYSCALL_RESTART
										: -EINTR;
	}
	return SYSCALL_RESTART;
}

long serial_finish(const struct program_call *call, long result)
{
	const struct timeout *timeout = &call->timeout;
	if (!has_deadline(call))
		return result;
	int64_t left = timeout->start + timeout->duration - virtual_clock_now();
	if (!session->settings.repeatable) {
		int64_t really_left = timeout->real_deadline - host_time(CLOCK_MONOTONIC);
		left = MAX(left, really_left);
	}
	timeout_report_left(call, result, left);
	return result;
}
