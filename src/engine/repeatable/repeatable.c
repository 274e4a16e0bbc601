#include "engine/repeatable/repeatable.h"

#include "engine/collector.h"
#include "engine/repeatable/file_times.h"
#include "engine/repeatable/fixed_random.h"
#include "engine/repeatable/serial.h"
#include "engine/repeatable/serial_syscalls.h"
#include "engine/repeatable/timeout.h"
#include "engine/repeatable/turns.h"
#include "engine/repeatable/virtual_clock.h"
#include "engine/repeatable/virtual_timer.h"
#include "engine/repeatable/virtual_wait.h"

static long perform(struct program_call *call)
{
	long result;
	if (session->settings.repeatable &&
	    (virtual_clock_syscall(call, &result) || virtual_timer_syscall(call, &result)))
		return result;
	timeout_read(call);
	// A thread that runs in parallel may have to wake one that waits in the engine.
	bool takes_turns = turn_of(call->thread)->state != TURN_UNSCHEDULED;
	bool others_take_turns = turns_thread_count() > takes_turns;
	return others_take_turns ? serial_syscall(call) : virtual_wait_syscall(call);
}

long repeatable_syscall(struct thread *thread, long number, const uint64_t arguments[6],
			syscall_maker *make)
{
	if (!session->settings.repeatable && !turns_thread_count())
		return make(thread, number, arguments);
	struct program_call call = { thread, number, arguments, make };
	serial_before_syscall(thread);
	long result = perform(&call);
	if (session->settings.repeatable) {
		fixed_random_after_syscall(number, arguments, result);
		file_times_after_syscall(number, arguments, result);
	}
	serial_after_syscall(thread, result);
	return result;
}

void repeatable_add_thread(struct thread *parent, struct thread *child, uint64_t clone_flags)
{
	fixed_random_add_thread(parent, child);
	virtual_clock_add_thread(child);
	serial_add_thread(parent, child, clone_flags);
}

void repeatable_after_fork(struct thread *thread, bool is_child)
{
	fixed_random_after_fork(thread, is_child);
	if (!is_child)
		return;
	virtual_clock_after_fork(thread);
	virtual_timer_after_fork();
	serial_after_fork(thread);
}
