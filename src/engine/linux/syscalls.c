#include "engine/linux/syscalls.h"

#include "engine/cache/code_watch.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/linux/exec.h"
#include "engine/linux/mappings.h"
#include "engine/linux/proc_self.h"
#include "engine/linux/process.h"
#include "engine/linux/signals.h"
#include "engine/repeatable/repeatable.h"
#include "engine/world.h"
#include "engine/x86/system_calls.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <linux/prctl.h>

static bool release_code(uint64_t start, uint64_t end)
{
	if (!watch_protects_any())
		return false;
	world_lock();
	bool any = watch_release(start, end);
	world_unlock();
	return any;
}

static long pass_on(struct thread *thread, long number, const uint64_t arguments[6])
{
	// The kernel cannot write to code that the engine has write-protected. Most calls can just
	// be made again, but these would have consumed their input.
	if (number == SYS_read || number == SYS_pread64 || number == SYS_recvfrom)
		release_code(arguments[1], arguments[1] + arguments[2]);
	long result = signals_pass_on(thread, number, arguments);
	if (result == -EFAULT && release_code(0, UINT64_MAX))
		result = signals_pass_on(thread, number, arguments);
	return result;
}

static long perform(const struct emulation *call, long number, uint64_t arguments[6])
{
	struct thread *thread = call->thread;
	switch (number) {
	case SYS_mmap:
	case SYS_munmap:
	case SYS_mremap:
	case SYS_mprotect:
	case SYS_pkey_mprotect:
	case SYS_madvise:
	case SYS_brk:
	case SYS_shmat:
	case SYS_shmdt:
		return mappings_syscall(number, arguments);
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
	case SYS_prctl:
		return (int)arguments[0] == PR_SET_SYSCALL_USER_DISPATCH
			       ? -EINVAL
			       : pass_on(thread, number, arguments);
	default: {
		long result;
		if (system_calls_perform_own(thread, number, arguments, &result) ||
		    proc_self_syscall(number, arguments, &result))
			return result;
		return repeatable_syscall(thread, number, arguments, pass_on);
	}
	}
}

bool syscall_perform(const struct emulation *call)
{
	struct cpu *cpu = &call->thread->cpu;
	uint64_t arguments[6];
	cpu_syscall_arguments(cpu, arguments);
	long result = perform(call, cpu_syscall_number(cpu), arguments);
	if (result == SYSCALL_RESTART || result == SYSCALL_COMPLETED)
		return false;
	cpu_finish_syscall(cpu, call->next_address, result);
	return true;
}
