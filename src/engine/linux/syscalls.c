#include "engine/linux/syscalls.h"

#include "engine/cache/code_watch.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/linux/exec.h"
#include "engine/linux/mappings.h"
#include "engine/linux/proc_self.h"
#include "engine/linux/process.h"
#include "engine/linux/signals.h"
#include "engine/repeatable/fixed_random.h"
#include "engine/repeatable/virtual_clock.h"
#include "engine/world.h"
#include "engine/x86/host.h"
#include "engine/x86/trampolines.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <asm/prctl.h>
#include <linux/prctl.h>
#include <string.h>

// arch_prctl's requests for hardware shadow stacks and for another vDSO.
#define IS_SHADOW_STACK_REQUEST(code) ((code) >> 12 == 5)
#define IS_VDSO_REQUEST(code) ((code) >> 12 == 2)

static long arch_prctl(struct thread *thread, const uint64_t arguments[6])
{
	unsigned code = arguments[0];
	if (code == ARCH_GET_GS)
		return guest_write(arguments[1], &thread->slot->guest_gs, sizeof(uint64_t));
	if (code == ARCH_SET_GS) {
		if (arguments[1] >> 47)
			return -EPERM;
		thread->slot->guest_gs = arguments[1];
		return 0;
	}
	if (IS_SHADOW_STACK_REQUEST(code) || IS_VDSO_REQUEST(code))
		return -EINVAL;
	long result = trampoline_syscall(SYS_arch_prctl, arguments);
	thread->slot->guest_fs = host_get_fs();
	return result;
}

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

static long pass_on_repeatably(struct thread *thread, long number, const uint64_t arguments[6])
{
	long result;
	if (virtual_clock_syscall(thread, number, arguments, &result) ||
	    virtual_wait_syscall(thread, number, arguments, &result))
		return result;
	result = pass_on(thread, number, arguments);
	fixed_random_after_syscall(number, arguments, result);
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
	case SYS_arch_prctl:
		return arch_prctl(thread, arguments);
	case SYS_rseq:
		// The kernel would compare a critical section's bounds with addresses in the cache.
		return -ENOSYS;
	case SYS_prctl:
		return (int)arguments[0] == PR_SET_SYSCALL_USER_DISPATCH
			       ? -EINVAL
			       : pass_on(thread, number, arguments);
	default: {
		long result;
		if (proc_self_syscall(number, arguments, &result))
			return result;
		return (session->settings.repeatable ? pass_on_repeatably : pass_on)(thread, number,
										     arguments);
	}
	}
}

void syscall_set_result(const struct emulation *call, struct cpu *cpu, long result)
{
	cpu->gpr[RAX] = result;
	cpu->gpr[RCX] = call->next_address;
	cpu->gpr[R11] = cpu->flags;
}

bool syscall_perform(const struct emulation *call)
{
	const uint64_t *gpr = call->thread->cpu.gpr;
	uint64_t arguments[6] = { gpr[RDI], gpr[RSI], gpr[RDX], gpr[R10], gpr[R8], gpr[R9] };
	long result = perform(call, (int)gpr[RAX], arguments);
	if (result == SYSCALL_RESTART || result == SYSCALL_COMPLETED)
		return false;
	syscall_set_result(call, &call->thread->cpu, result);
	return true;
}

bool syscall_perform_legacy(const struct emulation *call)
{
	enum {
		LEGACY_EXIT = 1,
		LEGACY_EXIT_GROUP = 252
	};
	// Those that change mappings, signals or processes, by their 32-bit numbers.
	static const uint16_t unsupported[] = { 2,   11,  45,  48,  67,	 90,  91,  117, 119,
						120, 125, 126, 163, 173, 174, 175, 186, 190,
						192, 243, 358, 380, 384, 386, 397, 398, 435 };
	uint64_t *gpr = call->thread->cpu.gpr;
	uint64_t arguments[6] = { gpr[RBX], gpr[RCX], gpr[RDX], gpr[RSI], gpr[RDI], gpr[RBP] };
	uint32_t number = gpr[RAX];
	if (number == LEGACY_EXIT || number == LEGACY_EXIT_GROUP)
		process_exit(call, (int)arguments[0], number == LEGACY_EXIT_GROUP);
	for (size_t i = 0; i < COUNT_OF(unsupported); i++)
		if (number == unsupported[i])
			fail("the 32-bit system call %d at 0x%lx is not supported", (int)number,
			     call->address);
	long result = trampoline_int80(number, arguments);
	if (result == SYSCALL_RESTART)
		return false;
	gpr[RAX] = result;
	return true;
}
