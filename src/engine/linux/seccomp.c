#include "engine/linux/seccomp.h"

#include "engine/collector.h"
#include "engine/guest_memory.h"
#include "engine/linux/filter_program.h"
#include "engine/linux/process.h"
#include "engine/linux/signals.h"
#include "engine/linux/syscalls.h"
#include "engine/world.h"
#include "engine/x86/host.h"
#include "engine/x86/trampolines.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <string.h>
#include <sys/prctl.h>

#define LARGEST_ERRNO 4095
#define EXEMPTION_STEPS 13
#define WINDOW_SIZE (1ul << 32) // A filter compares only 32 bits at a time.

// A filter never changes or goes away, so threads share it freely.
struct seccomp_filter {
	const struct seccomp_filter *earlier;
	bool hinders_engine, is_strict;
	size_t count;
	struct sock_filter steps[];
};

// From the linker: the engine's own code lies between them.
extern const char engine_start[] __asm__("__executable_start"), engine_end[] __asm__("etext");

// What the engine may call for itself, from its start on.
// clang-format off
static const uint16_t engine_calls[] = {
	SYS_access, SYS_arch_prctl, SYS_brk, SYS_capget, SYS_clock_gettime, SYS_close, SYS_execve,
	SYS_exit, SYS_exit_group, SYS_faccessat2, SYS_fcntl, SYS_fgetxattr, SYS_fstat, SYS_futex,
	SYS_getegid, SYS_geteuid, SYS_getpid, SYS_getrandom, SYS_getrlimit, SYS_gettid, SYS_kill,
	SYS_madvise, SYS_mincore, SYS_mmap, SYS_mprotect, SYS_mremap, SYS_msync, SYS_munmap,
	SYS_newfstatat, SYS_open, SYS_openat, SYS_poll, SYS_ppoll, SYS_prctl, SYS_pread64, SYS_read,
	SYS_readlink, SYS_readlinkat, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn,
	SYS_rt_tgsigqueueinfo, SYS_setrlimit, SYS_shmat, SYS_shmctl, SYS_shmdt, SYS_shmget,
	SYS_sigaltstack, SYS_stat, SYS_tgkill, SYS_timer_create, SYS_timer_delete, SYS_timer_settime,
	SYS_wait4, SYS_write,
};
// clang-format on

static bool could_refuse_engine(const struct seccomp_filter *filter)
{
	for (size_t i = 0; i < COUNT_OF(engine_calls); i++) {
		struct seccomp_data call = { engine_calls[i], HOST_AUDIT_ARCHITECTURE };
		bool used_more = false;
		uint32_t action =
			filter_program_run(filter->steps, filter->count, &call, &used_more) &
			SECCOMP_RET_ACTION_FULL;
		if (used_more || (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG))
			return true;
	}
	return false;
}

bool seccomp_hinders_engine(const struct thread *thread)
{
	for (const struct seccomp_filter *filter = thread->filter; filter; filter = filter->earlier)
		if (filter->hinders_engine)
			return true;
	return false;
}

// Adds steps that allow the calls made from a range within one window. The calls that the engine
// passes on for the program stay filtered, but for three that it also makes there for itself.
static struct sock_filter *add_exemption(struct sock_filter *next, uint64_t start, uint64_t end)
{
	const uint32_t low = offsetof(struct seccomp_data, instruction_pointer), high = low + 4;
	const struct sock_filter steps[EXEMPTION_STEPS] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, high),
		BPF_JUMP(BPF_JMP | BPF_JEQ, start >> 32, 0, 10),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, low),
		BPF_JUMP(BPF_JMP | BPF_JGE, (uint32_t)start, 0, 8),
		BPF_JUMP(BPF_JMP | BPF_JGT, (uint32_t)(end - 1), 7, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, (uint32_t)(uint64_t)trampoline_int80_end, 6, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, (uint32_t)(uint64_t)trampoline_syscall_end, 0, 4),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_rt_sigprocmask, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_futex, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_ppoll, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_LD | BPF_IMM, 0),
	};
	memcpy(next, steps, sizeof(steps));
	return next + EXEMPTION_STEPS;
}

// `flags` are those of the seccomp call, or negative for prctl.
static long install_in_kernel(const struct seccomp_filter *filter, long flags)
{
	size_t size = (2 * EXEMPTION_STEPS + filter->count) * sizeof(struct sock_filter);
	struct sock_filter *steps = pages_map(size), *next = steps;
	for (uint64_t start = (uint64_t)engine_start, end;
	     filter->hinders_engine && start < (uint64_t)engine_end; start = end) {
		end = MIN(align_up(start + 1, WINDOW_SIZE), (uint64_t)engine_end);
		next = add_exemption(next, start, end);
	}
	memcpy(next, filter->steps, filter->count * sizeof(*next));
	struct sock_fprog program = { next - steps + filter->count, steps };
	if (program.len > BPF_MAXINSNS)
		fail("the program's seccomp filter is too long to let the translator's calls pass");
	long result = flags < 0 ? SYSCALL(prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)
				: SYSCALL(seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
	pages_unmap(steps, size);
	return result;
}

static long install(struct thread *thread, struct sock_fprog program, long flags, bool is_strict)
{
	size_t size = sizeof(struct seccomp_filter) + program.len * sizeof(struct sock_filter);
	world_lock();
	struct seccomp_filter *filter = block_allocate(size);
	*filter = (struct seccomp_filter){ thread->filter, .is_strict = is_strict,
					   .count = program.len };
	long result = guest_read(filter->steps, (uint64_t)program.filter, size - sizeof(*filter));
	if (result == 0) {
		filter->hinders_engine = could_refuse_engine(filter);
		result = install_in_kernel(filter, flags);
	}
	flags = MAX(flags, 0);
	if (result == 0 || (result > 0 && flags & SECCOMP_FILTER_FLAG_NEW_LISTENER)) {
		thread->filter = filter;
		for (uint32_t i = 0; flags & SECCOMP_FILTER_FLAG_TSYNC && i < session->slot_count;
		     i++)
			if (threads[i]->process == thread->process)
				threads[i]->filter = filter;
	} else {
		block_free(filter, size);
	}
	world_unlock();
	return result;
}

// The strict mode has no room for the engine's calls, so a filter stands in for it.
static long become_strict(struct thread *thread)
{
	static struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, HOST_AUDIT_ARCHITECTURE, 0, 5),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_read, 4, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_write, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_exit, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_rt_sigreturn, 1, 0),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	if (SYSCALL(prctl, PR_GET_SECCOMP) != 0)
		return -EINVAL;
	SYSCALL(prctl, PR_SET_NO_NEW_PRIVS, 1);
	return install(thread, (struct sock_fprog){ COUNT_OF(steps), steps }, -1, true);
}

bool seccomp_syscall(struct thread *thread, long number, const uint64_t arguments[6], long *result)
{
	bool by_prctl = number == SYS_prctl && (int)arguments[0] == PR_SET_SECCOMP;
	if (!by_prctl && number != SYS_seccomp)
		return false;
	if (by_prctl ? arguments[1] == SECCOMP_MODE_STRICT
		     : (int)arguments[0] == SECCOMP_SET_MODE_STRICT && !(int)arguments[1] &&
			       !arguments[2]) {
		*result = become_strict(thread);
		return true;
	}
	// The kernel has the right error for anything else.
	struct sock_fprog program;
	if ((by_prctl ? arguments[1] != SECCOMP_MODE_FILTER
		      : (int)arguments[0] != SECCOMP_SET_MODE_FILTER) ||
	    guest_read(&program, arguments[2], sizeof(program)) || !program.len ||
	    program.len > BPF_MAXINSNS)
		return false;
	*result = install(thread, program, by_prctl ? -1 : (long)(uint32_t)arguments[1], false);
	return true;
}

// The most severe action wins, and among equals the newest filter's.
static uint32_t judge(const struct seccomp_filter *filter, const struct seccomp_data *call)
{
	uint32_t worst = SECCOMP_RET_ALLOW;
	for (bool used_more = false; filter; filter = filter->earlier) {
		uint32_t verdict =
			filter_program_run(filter->steps, filter->count, call, &used_more);
		if ((int32_t)(verdict & SECCOMP_RET_ACTION_FULL) <
		    (int32_t)(worst & SECCOMP_RET_ACTION_FULL))
			worst = verdict;
	}
	return worst;
}

static void trap(const struct emulation *call, const struct seccomp_data *data, uint32_t verdict)
{
	struct caught_signal signal = { .info = { .si_signo = SIGSYS,
						  .si_code = SIGSYS_FROM_SECCOMP } };
	signal.info.si_errno = (int)(verdict & SECCOMP_RET_DATA);
	signal.info.si_syscall = data->nr;
	signal.info.si_arch = data->arch;
	world_lock();
	dispatch_complete(call);
	if (data->arch == HOST_AUDIT_ARCHITECTURE)
		cpu_finish_syscall(&call->thread->cpu, call->next_address, data->nr);
	signals_raise_fault(call->thread, &signal);
	world_unlock();
}

static _Noreturn void kill_caller(const struct emulation *call, uint32_t action)
{
	struct thread *thread = call->thread;
	bool is_strict = thread->filter->is_strict;
	signals_block_all();
	world_lock();
	dispatch_complete(call);
	if ((is_strict || action == SECCOMP_RET_KILL_THREAD) && !thread_is_last(thread))
		thread_exit(thread, 0);
	signals_die(thread, is_strict ? SIGKILL : SIGSYS);
}

bool seccomp_refuses(const struct emulation *call, uint32_t architecture, long number,
		     const uint64_t arguments[6], long *result)
{
	if (!call->thread->filter)
		return false;
	struct seccomp_data data = { (int)number, architecture, call->next_address };
	memcpy(data.args, arguments, sizeof(data.args));
	uint32_t verdict = judge(call->thread->filter, &data);
	switch (verdict & SECCOMP_RET_ACTION_FULL) {
	case SECCOMP_RET_ALLOW:
	case SECCOMP_RET_LOG:
	case SECCOMP_RET_TRACE: // For these two, the kernel asks the supervisor.
	case SECCOMP_RET_USER_NOTIF:
		return false;
	case SECCOMP_RET_ERRNO:
		*result = -(long)MIN(verdict & SECCOMP_RET_DATA, LARGEST_ERRNO);
		return true;
	case SECCOMP_RET_TRAP:
		trap(call, &data, verdict);
		*result = SYSCALL_COMPLETED;
		return true;
	default:
		kill_caller(call, verdict & SECCOMP_RET_ACTION_FULL);
	}
}
