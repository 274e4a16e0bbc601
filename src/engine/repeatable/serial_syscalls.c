#include "engine/repeatable/serial_syscalls.h"

#include "engine/collector.h"
#include "engine/guest_memory.h"
#include "engine/layout.h"
#include "engine/repeatable/doze.h"
#include "engine/repeatable/serial.h"
#include "engine/repeatable/serial_descriptors.h"
#include "engine/repeatable/serial_futex.h"
#include "engine/repeatable/serial_wait.h"
#include "engine/repeatable/time_pair.h"
#include "engine/repeatable/timeout.h"
#include "engine/repeatable/turns.h"
#include "engine/repeatable/virtual_wait.h"
#include "engine/world.h"
#include "runtime/syscall.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/wait.h>

static long wait_in_kernel(const struct program_call *call, enum waker waker)
{
	return serial_wait_in_kernel(call, (struct wait){ .waker = waker });
}

static long yield(struct thread *thread)
{
	serial_lock(thread);
	serial_yield(thread);
	world_unlock();
	return 0;
}

static long sleep_in_engine(const struct program_call *call)
{
	clockid_t clock = call->timeout.clock;
	bool is_usual = clock == CLOCK_MONOTONIC || clock == CLOCK_REALTIME ||
			clock == CLOCK_BOOTTIME || clock == CLOCK_TAI;
	if (!is_usual || call->timeout.duration == NEVER)
		return wait_in_kernel(call, WAKER_NONE);
	serial_lock(call->thread);
	enum wait_end end = serial_wait(call, (struct wait){ 0 }, NULL);
	world_unlock();
	return serial_finish(call,
			     end == WAIT_TIMED_OUT ? 0 : serial_interrupted(call->thread, false));
}

// `tid` is 0 for a signal to a process.
static long send_signal(const struct program_call *call, int tid)
{
	long result = program_call_make(call);
	serial_lock(call->thread);
	doze_hold_attention(call->thread);
	if (result == 0)
		turns_after_signal(call->thread, tid);
	world_unlock();
	return result;
}

static bool waits_for_descriptor_in(const struct wait *wait, unsigned first, unsigned last)
{
	for (size_t i = 0; i < wait->descriptor_count; i++) {
		int fd = wait->descriptors[i].fd;
		if (fd >= 0 && (unsigned)fd >= first && (unsigned)fd <= last)
			return true;
	}
	return false;
}

// A call that is blocked on a descriptor goes on with its file when the descriptor is closed. Only
// the kernel can do that, so such waits move there first.
static long close_descriptors(const struct program_call *call, unsigned first, unsigned last)
{
	bool has_moved_any = false;
	serial_lock(call->thread);
	struct thread *next = TAILQ_FIRST(&polling_threads);
	for (struct thread *waiter; (waiter = next);) {
		next = next_in_list(waiter);
		if (waits_for_descriptor_in(&turn_of(waiter)->wait, first, last)) {
			queues_end_wait(waiter, WAIT_NEEDS_KERNEL);
			has_moved_any = true;
		}
	}
	if (has_moved_any)
		serial_yield(call->thread);
	world_unlock();
	return serial_attempt(call, program_call_make);
}

// The holder could no longer test this thread's descriptors, nor this thread the others'.
static long take_own_descriptors(const struct program_call *call)
{
	long result = program_call_make(call);
	if (result)
		return result;
	serial_lock(call->thread);
	collector_warn("thread %d has unshared its descriptors, and runs in parallel from now on",
		       (int)call->thread->counted_slot->thread_number);
	turns_remove(call->thread);
	world_unlock();
	return 0;
}

static long read_real_clock(const struct program_call *call)
{
	bool is_old = call->number == SYS_gettimeofday;
	struct time_pair time;
	long result = program_call_make(call);
	if (result == 0 && guest_read(&time, call->arguments[!is_old], sizeof(time)) == 0)
		timeout_note_real_reading(call->thread,
					  time_from_pair(time, is_old ? MICROSECOND : NANOSECOND));
	return result;
}

// These are likely to block. Any other call is made with the turn in hand, which the watchdog takes
// away after some milliseconds if the call blocks after all.
static bool is_wait_in_kernel(const struct program_call *call, enum waker *waker)
{
	const uint64_t *arguments = call->arguments;
	*waker = WAKER_ANY_CALL;
	switch (call->number) {
	case SYS_wait4:
	case SYS_waitid:
		*waker = WAKER_NONE;
		return !(arguments[call->number == SYS_wait4 ? 2 : 3] & WNOHANG);
	case SYS_pause:
	case SYS_rt_sigsuspend:
	case SYS_rt_sigtimedwait:
		*waker = WAKER_NONE;
		return true;
	case SYS_flock:
		return !(arguments[1] & (LOCK_NB | LOCK_UN));
	case SYS_fcntl:
		return (int)arguments[1] == F_SETLKW || (int)arguments[1] == F_OFD_SETLKW;
	case SYS_io_uring_enter:
		return (unsigned)arguments[2] && arguments[3] & IORING_ENTER_GETEVENTS;
	case SYS_semop:
	case SYS_msgsnd:
	case SYS_msgrcv:
	case SYS_splice:
	case SYS_tee:
	case SYS_vmsplice:
		return true;
	default:
		return call->timeout.form;
	}
}

static long perform(const struct program_call *call)
{
	const uint64_t *arguments = call->arguments;
	struct transfer_call transfer;
	enum waker waker;
	switch (call->number) {
	case SYS_poll:
	case SYS_ppoll:
	case SYS_select:
	case SYS_pselect6:
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
	case SYS_epoll_pwait2:
		return serial_select(call);
	case SYS_kill:
	case SYS_rt_sigqueueinfo:
	case SYS_pidfd_send_signal:
		return send_signal(call, 0);
	case SYS_tkill:
		return send_signal(call, (int)arguments[0]);
	case SYS_tgkill:
	case SYS_rt_tgsigqueueinfo:
		return send_signal(call, (int)arguments[1]);
	case SYS_close:
		return close_descriptors(call, arguments[0], arguments[0]);
	case SYS_dup2:
	case SYS_dup3:
		return close_descriptors(call, arguments[1], arguments[1]);
	case SYS_close_range:
		return arguments[2] & CLOSE_RANGE_UNSHARE
			       ? take_own_descriptors(call)
			       : close_descriptors(call, arguments[0], arguments[1]);
	case SYS_unshare:
		return arguments[0] & CLONE_FILES ? take_own_descriptors(call)
						  : program_call_make(call);
	default:
		if (transfer_call_describe(call, &transfer))
			return serial_transfer(&transfer);
		return is_wait_in_kernel(call, &waker) ? wait_in_kernel(call, waker)
						       : program_call_make(call);
	}
}

long serial_syscall(const struct program_call *call)
{
	struct thread *thread = call->thread;
	long result;
	// A signal that has been caught is handled before the call, and does not interrupt it.
	if (thread->slot->attention)
		return SYSCALL_RESTART;
	if (serial_futex_syscall(call, &result))
		return result;
	if (turn_of(thread)->state == TURN_UNSCHEDULED)
		return virtual_wait_syscall(call);
	if (call->number == SYS_sched_yield)
		return yield(thread);
	if (call->number == SYS_nanosleep || call->number == SYS_clock_nanosleep)
		return sleep_in_engine(call);
	if (call->number == SYS_clock_gettime || call->number == SYS_gettimeofday)
		return read_real_clock(call);

	result = perform(call);
	serial_lock(thread);
	if (turn_of(thread)->state == TURN_RUNNING) {
		doze_hold_attention(thread);
		turns_after_other_call(thread);
	}
	world_unlock();
	return result;
}
