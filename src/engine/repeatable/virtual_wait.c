#include "engine/repeatable/virtual_wait.h"

#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/repeatable/timeout.h"
#include "engine/repeatable/transfer_call.h"
#include "engine/repeatable/virtual_clock.h"
#include "engine/repeatable/virtual_timer.h"
#include "engine/world.h"
#include "engine/x86/host.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

// A program that waits again for one deadline rounds what is left, and has worked in between.
#define SAME_DEADLINE (10 * MILLISECOND)

void virtual_wait_end_by_event(const struct program_call *call, int64_t waited)
{
	struct thread_clock *clock = &call->thread->repeatable.clock;
	int64_t duration = call->timeout.duration, deadline = call->timeout.start + duration;
	int64_t drift = deadline - clock->awaited_deadline;
	if (drift > SAME_DEADLINE || drift < -SAME_DEADLINE)
		clock->really_waited = 0;
	clock->awaited_deadline = deadline;
	clock->really_waited += waited;
	if (duration > SAME_DEADLINE && clock->really_waited >= duration)
		virtual_clock_reach(deadline);
}

void virtual_wait_end_by_signal(const struct program_call *call, int64_t waited)
{
	const struct timeout *timeout = &call->timeout;
	if (!virtual_timer_expired_since(call->thread, timeout->real_deadline - timeout->duration))
		virtual_clock_reach(timeout->start + MIN(waited, timeout->duration));
}

static bool has_timed_out(const struct program_call *call, long result, int64_t waited)
{
	// These give a number of requests or events, whether or not the time ran out.
	bool returns_count = call->number == SYS_io_uring_enter ||
			     call->number == SYS_io_getevents || call->number == SYS_io_pgetevents;
	if (returns_count && (result >= 0 || result == -ETIME))
		return waited == call->timeout.duration;
	return result == timeout_result(call);
}

static long wait_with_timeout(const struct program_call *call)
{
	const struct timeout *timeout = &call->timeout;
	struct thread *thread = call->thread;
	clockid_t clock = is_cpu_clock(timeout->clock) ? timeout->clock : CLOCK_MONOTONIC;
	world_lock();
	int64_t start = virtual_clock_time_on(thread, clock);
	world_unlock();
	int64_t real_start = host_time(clock);
	long result = timeout_make_call(call, timeout->duration);
	int64_t waited = host_time(clock) - real_start;
	waited = MIN(waited, timeout->duration);

	world_lock();
	if (has_timed_out(call, result, waited))
		virtual_clock_reach_on(thread, clock, start + timeout->duration);
	else if (result == -EINTR || result == SYSCALL_RESTART)
		virtual_wait_end_by_signal(call, waited);
	else
		virtual_wait_end_by_event(call, waited);
	int64_t left = start + timeout->duration - virtual_clock_time_on(thread, clock);
	world_unlock();
	timeout_report_left(call, result, left);
	return result;
}

// The descriptor's time-out, if the result shows that it ran out, or else NEVER.
static int64_t expired_timeout(const struct transfer_call *transfer, long result)
{
	struct iovec rest;
	if (result == 0)
		return transfer_call_terminal_timeout(transfer);
	bool is_cut_short = result > 0 && !transfer->call->thread->caught_count &&
			    transfer_call_moves_all(transfer) &&
			    transfer_call_rest(transfer, result, &rest);
	if (is_cut_short || result == -EAGAIN || result == -EINPROGRESS || result == -EALREADY)
		return transfer_call_socket_timeout(transfer);
	return NEVER;
}

static void pass_descriptor_timeout(const struct program_call *call, long result)
{
	struct transfer_call transfer;
	if (!transfer_call_describe(call, &transfer))
		return;
	int64_t duration = expired_timeout(&transfer, result);
	if (duration == NEVER || !transfer_call_may_block(&transfer))
		return;
	world_lock();
	virtual_clock_reach(virtual_clock_read(call->thread) + duration);
	world_unlock();
}

long virtual_wait_syscall(const struct program_call *call)
{
	if (!session->settings.repeatable)
		return program_call_make(call);
	if (call->timeout.duration != NEVER)
		return wait_with_timeout(call);
	long result = program_call_make(call);
	pass_descriptor_timeout(call, result);
	return result;
}
