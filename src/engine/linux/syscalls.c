#include "engine/linux/syscalls.h"

#include "engine/cache/code_watch.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/linux/advice.h"
#include "engine/linux/exec.h"
#include "engine/linux/kernel_writes.h"
#include "engine/linux/memory_calls.h"
#include "engine/linux/memory_locks.h"
#include "engine/linux/new_interfaces.h"
#include "engine/linux/perf_map.h"
#include "engine/linux/proc_self.h"
#include "engine/linux/process.h"
#include "engine/linux/protection.h"
#include "engine/linux/seccomp.h"
#include "engine/linux/signals.h"
#include "engine/repeatable/repeatable.h"
#include "engine/timeline_probe.h"
#include "engine/world.h"
#include "engine/x86/host.h"
#include "engine/x86/system_calls.h"
#include "runtime/syscall.h"

#include <linux/sched.h>

static long control_process(struct thread *thread, const uint64_t arguments[6])
{
	int option = (int)arguments[0];
	if (option == PR_SET_SYSCALL_USER_DISPATCH)
		return -EINVAL;
	if (option == PR_SET_MDWE && arguments[1]) {
		// A page of code could then not be made writable again.
		world_lock();
		watch_stop_protecting();
		world_unlock();
	}
	long result;
	if (!seccomp_syscall(thread, SYS_prctl, arguments, &result))
		result = signals_pass_on(thread, SYS_prctl, arguments);
	if (option == PR_SET_TSC)
		probe_clock_changed(thread);
	return result;
}

static void prepare_new_namespaces(long number, const uint64_t arguments[6])
{
	// setns takes no flags for "whatever the descriptor stands for".
	int flags = (int)arguments[number == SYS_setns];
	if (flags & CLONE_NEWIPC || (number == SYS_setns && !flags)) {
		world_lock();
		threads_reserve();
		world_unlock();
	}
}

// Each of these modules has some calls that it makes itself.
static long perform_other(struct thread *thread, long number, const uint64_t arguments[6])
{
	long result;
	if (memory_calls_syscall(number, arguments, &result) ||
	    protection_syscall(number, arguments, &result) ||
	    advice_syscall(number, arguments, &result) ||
	    memory_locks_syscall(number, arguments, &result) ||
	    memory_limits_syscall(thread->limits, number, arguments, &result) ||
	    system_calls_perform_own(thread, number, arguments, &result) ||
	    seccomp_syscall(thread, number, arguments, &result) ||
	    proc_self_syscall(number, arguments, &result))
		return result;
	result = repeatable_syscall(thread, number, arguments, signals_pass_on);
	perf_map_after_syscall(number, arguments, result);
	return proc_self_after_syscall(number, arguments, result);
}

static long perform(const struct emulation *call, long number, const uint64_t arguments[6])
{
	struct thread *thread = call->thread;
	switch (number) {
	case SYS_rt_sigaction:
		return signals_sigaction(thread, arguments);
	case SYS_rt_sigprocmask:
		return signals_sigprocmask(thread, arguments);
	case SYS_sigaltstack:
		return signals_sigaltstack(thread, arguments);
	case SYS_rt_sigreturn:
		signals_sigreturn(call);
		return SYSCALL_COMPLETED;
	case SYS_clone:
	case SYS_clone3:
	case SYS_fork:
	case SYS_vfork:
		return process_clone(call, number, arguments);
	case SYS_execve:
	case SYS_execveat:
		return exec_syscall(call, number, arguments);
	case SYS_exit:
	case SYS_exit_group:
		process_exit(call, (int)arguments[0], number == SYS_exit_group);
	case SYS_rseq:
		// The kernel would compare a critical section's bounds with addresses in the cache.
		return -ENOSYS;
	case SYS_unshare:
	case SYS_setns:
		prepare_new_namespaces(number, arguments);
		return perform_other(thread, number, arguments);
	case SYS_prctl:
		return control_process(thread, arguments);
	default:
		return perform_other(thread, number, arguments);
	}
}

bool syscall_perform(const struct emulation *call)
{
	struct cpu *cpu = &call->thread->cpu;
	uint64_t arguments[6];
	cpu_syscall_arguments(cpu, arguments);
	long number = cpu_syscall_number(cpu);
	long result;
	if (!seccomp_refuses(call, HOST_AUDIT_ARCHITECTURE, number, arguments, &result)) {
		kernel_writes_begin(call->thread, number, arguments);
		result = perform(call, number, arguments);
		kernel_writes_end(call->thread, number, result);
	}
	if (result == SYSCALL_RESTART || result == SYSCALL_COMPLETED)
		return false;
	cpu_finish_syscall(cpu, call->next_address, result);
	return true;
}
