#include "engine/x86/system_calls.h"

#include "engine/cache/code_watch.h"
#include "engine/collector.h"
#include "engine/guest_memory.h"
#include "engine/layout.h"
#include "engine/linux/process.h"
#include "engine/linux/seccomp.h"
#include "engine/linux/syscalls.h"
#include "engine/world.h"
#include "engine/x86/host.h"
#include "engine/x86/trampolines.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <asm/prctl.h>

// arch_prctl's requests for hardware shadow stacks and for another vDSO.
#define IS_SHADOW_STACK_REQUEST(code) ((code) >> 12 == 5)
#define IS_VDSO_REQUEST(code) ((code) >> 12 == 2)

// The engine itself needs cpuid, so the kernel is asked only whether it could turn it off.
static long allow_cpuid(struct thread *thread, bool is_allowed)
{
	long result = SYSCALL(arch_prctl, ARCH_SET_CPUID, 1);
	if (result == 0)
		thread->cpuid_faults = !is_allowed;
	return result;
}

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
	if (code == ARCH_GET_CPUID)
		return !thread->cpuid_faults;
	if (code == ARCH_SET_CPUID)
		return allow_cpuid(thread, arguments[1]);
	if (IS_SHADOW_STACK_REQUEST(code) || IS_VDSO_REQUEST(code))
		return -EINVAL;
	long result = trampoline_syscall(SYS_arch_prctl, arguments);
	host_note_thread_pointer(thread->slot);
	return result;
}

bool system_calls_perform_own(struct thread *thread, long number, const uint64_t arguments[6],
			      long *result)
{
	if (number != SYS_arch_prctl)
		return false;
	*result = arch_prctl(thread, arguments);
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
	long result;
	if (seccomp_refuses(call, AUDIT_ARCH_I386, number, arguments, &result)) {
		if (result != SYSCALL_COMPLETED)
			gpr[RAX] = result;
		return result != SYSCALL_COMPLETED;
	}
	if (number == LEGACY_EXIT || number == LEGACY_EXIT_GROUP)
		process_exit(call, (int)arguments[0], number == LEGACY_EXIT_GROUP);
	for (size_t i = 0; i < COUNT_OF(unsupported); i++)
		if (number == unsupported[i])
			fail("the 32-bit system call %d at 0x%lx is not supported", (int)number,
			     call->address);
	// The engine does not know what these calls write.
	if (mapping_table_may_hold_writable_code(0, UINT32_MAX)) {
		world_lock();
		watch_stop_protecting();
		world_unlock();
	}
	result = trampoline_int80(number, arguments);
	if (result == SYSCALL_RESTART)
		return false;
	gpr[RAX] = result;
	return true;
}
