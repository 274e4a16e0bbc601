// Two settings of prctl() would make a thread's next hook fatal: one turns the time stamp counter
// off, and strict seccomp forbids the recorder's system calls too.
#include "recorder/producer.h"
#include "recorder/state.h"

#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>

static long set_counter(long setting)
{
	uint64_t signal_mask;
	struct ring *ring = recorder_channel ? recorder_lock_thread(&signal_mask) : NULL;
	long result = SYSCALL(prctl, PR_SET_TSC, setting);
	if (ring) {
		producer_check_counter(ring);
		recorder_choose_append();
		recorder_unlock_thread(&signal_mask);
	}
	return result;
}

static long enter_strict_mode(void)
{
	recorder_report(TROUBLE_STRICT_SECCOMP);
	recorder_thread.ticket = NO_TICKET;
	recorder_thread.is_sealed = true;
	long result = SYSCALL(prctl, PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
	recorder_thread.is_sealed = result == 0;
	return result;
}

__attribute__((weak, visibility("default"))) int prctl(int option, ...)
{
	long arguments[4];
	va_list rest;
	va_start(rest, option);
	for (int i = 0; i < 4; i++)
		arguments[i] = va_arg(rest, long);
	va_end(rest);
	if (option == PR_SET_TSC)
		return result_with_errno(set_counter(arguments[0]));
	if (option == PR_SET_SECCOMP && arguments[0] == SECCOMP_MODE_STRICT)
		return result_with_errno(enter_strict_mode());
	return result_with_errno(
		SYSCALL(prctl, option, arguments[0], arguments[1], arguments[2], arguments[3]));
}
