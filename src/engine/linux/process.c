#include "engine/linux/process.h"

#include "engine/cache/saved_code.h"
#include "engine/collector.h"
#include "engine/guest_memory.h"
#include "engine/layout.h"
#include "engine/linux/fork.h"
#include "engine/linux/signals.h"
#include "engine/linux/syscalls.h"
#include "engine/linux/teardown.h"
#include "engine/repeatable/repeatable.h"
#include "engine/scopes.h"
#include "engine/stack/frames.h"
#include "engine/timeline_probe.h"
#include "engine/world.h"
#include "engine/x86/host.h"
#include "engine/x86/trampolines.h"
#include "runtime/lock.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <linux/sched.h>
#include <sys/wait.h>

// Any clone call, and the stack that the program gave for the child.
struct cloning {
	const struct emulation *call;
	struct clone_args request;
	bool uses_clone3;
	uint64_t stack;
};

static long read_request(struct cloning *cloning, long number, const uint64_t arguments[6])
{
	struct clone_args *request = &cloning->request;
	if (number == SYS_clone3) {
		if (arguments[1] < CLONE_ARGS_SIZE_VER0)
			return -EINVAL;
		if (guest_read(request, arguments[0], MIN(arguments[1], sizeof(*request))))
			return -EFAULT;
		if (!request->stack != !request->stack_size)
			return -EINVAL;
		cloning->uses_clone3 = true;
		cloning->stack = request->stack + request->stack_size;
	} else if (number == SYS_clone) {
		request->flags = (uint32_t)arguments[0];
		cloning->stack = arguments[1];
		request->parent_tid = arguments[2];
		request->child_tid = arguments[3];
		request->tls = arguments[4];
	} else {
		request->flags = SIGCHLD | (number == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0);
	}
	return 0;
}

// A child that shares memory starts on its own engine stack; a forked one returns from here.
static long make_child(const struct cloning *cloning, struct thread *child)
{
	struct clone_args request = cloning->request;
	// The kernel would clear the engine's handlers too.
	request.flags &= ~CLONE_CLEAR_SIGHAND;
	request.stack_size = child ? PAGE_SIZE : 0;
	request.stack = (uint64_t)child - request.stack_size;
	const uint64_t old_form[6] = { request.flags, (uint64_t)child, request.parent_tid,
				       request.child_tid, request.tls };
	const uint64_t new_form[6] = { (uint64_t)&request, sizeof(request) };
	const uint64_t *a = cloning->uses_clone3 ? new_form : old_form;
	long number = cloning->uses_clone3 ? SYS_clone3 : SYS_clone;
	return child ? trampoline_clone(number, a, child)
		     : raw_syscall(number, a[0], a[1], a[2], a[3], a[4], 0);
}

static void begin_on_new_stack(struct thread *child, uint64_t stack)
{
	struct code_address start = code_address_of(child->pc);
	cpu_set_stack(&child->cpu, stack);
	frames_close_from(child, 0);
	frames_open_root(child, scope_for_root(&start));
}

// It lags by what is pending, which is a few instructions for each frame.
static int64_t rough_total(const struct thread *thread)
{
	return thread->slot->total.sum + (int64_t)thread->slot->hidden;
}

static void inherit(const struct cloning *cloning, const struct thread *parent,
		    struct thread *child)
{
	uint64_t flags = cloning->request.flags;
	child->cpu = parent->cpu;
	cpu_finish_syscall(&child->cpu, cloning->call->next_address, 0);
	child->pc = cloning->call->next_address;
	child->mask = parent->mask;
	child->actions = parent->actions;
	if (!(flags & CLONE_SIGHAND))
		signals_copy_actions(parent, child);
	child->own_limits = *parent->limits;
	child->limits = flags & CLONE_THREAD ? parent->limits : &child->own_limits;
	child->filter = parent->filter;
	child->cpuid_faults = parent->cpuid_faults;
	if (flags & CLONE_VFORK)
		child->alternate_stack = parent->alternate_stack;
	child->clears_handlers = flags & CLONE_CLEAR_SIGHAND;
	host_copy_registers(child->slot, parent->slot);
	if (cloning->stack)
		begin_on_new_stack(child, cloning->stack);
	else
		frames_reopen(child, slot_frames(parent->slot), slot_depth(parent->slot));
	child->total_at_start = rough_total(child);
}

static struct thread *create_child(const struct thread *parent, uint64_t flags)
{
	static uint32_t last_process;
	static const char *reported;
	bool is_thread = flags & CLONE_THREAD, is_vfork = !is_thread && flags & CLONE_VFORK;
	const char *problem;
	struct thread *child =
		thread_create(parent->is_profiled && !is_vfork,
			      is_thread ? parent->process : ++last_process, &problem);
	if (child) {
		child->parent_discards = is_vfork;
	} else if (problem != reported) {
		reported = problem;
		collector_warn(
			"process %d cannot start a %s, for want of memory for its counters: %s",
			parent->pid, is_thread ? "thread" : "child", problem);
	}
	return child;
}

// Called with the lock, and releases it: the call blocks if the child is a vfork child.
static long share_memory(const struct cloning *cloning)
{
	struct thread *parent = cloning->call->thread;
	uint64_t flags = cloning->request.flags;
	struct thread *child = create_child(parent, flags);
	if (child) {
		inherit(cloning, parent, child);
		repeatable_add_thread(parent, child, flags);
	}
	world_unlock();
	if (!child)
		return -EAGAIN;

	long result = make_child(cloning, child);
	if (result < 0 || (flags & CLONE_VFORK && !(flags & CLONE_THREAD))) {
		world_lock();
		thread_discard(child);
		world_unlock();
	}
	return result;
}

// With the lock held.
static long fork_process(const struct cloning *cloning)
{
	struct thread *thread = cloning->call->thread;
	struct forking forking;
	if (!fork_prepare(thread, cloning->request.flags & CLONE_NEWIPC, &forking))
		return -ENOMEM;
	uint32_t fork = probe_before_fork(thread);
	long result = make_child(cloning, NULL);
	repeatable_after_fork(thread, result == 0);
	if (result != 0) {
		fork_finish_in_parent(&forking, result);
		return result;
	}
	world_after_fork();
	fork_finish_in_child(thread, &forking);
	if (cloning->stack)
		begin_on_new_stack(thread, cloning->stack);
	if (cloning->request.flags & CLONE_CLEAR_SIGHAND)
		signals_clear_handlers(thread);
	probe_thread_started(thread, fork);
	return 0;
}

static void report_child(long pid)
{
	if (!session->settings.reports_children)
		return;
	world_lock();
	session->mailbox.child_started.pid = (int32_t)pid;
	collector_request(REQUEST_CHILD_STARTED);
	world_unlock();
}

long process_clone(const struct emulation *call, long number, const uint64_t arguments[6])
{
	struct thread *thread = call->thread;
	struct cloning cloning = { .call = call };
	long result = read_request(&cloning, number, arguments);
	if (result)
		return result;

	// A child must meet no signal before it has a slot, nor inherit one that was caught.
	if (!signals_try_mask(~0ul))
		return SYSCALL_RESTART;

	world_lock();
	world_make_room();
	dispatch_complete(call);
	if (cloning.request.flags & CLONE_VM) {
		result = share_memory(&cloning);
	} else {
		result = fork_process(&cloning);
		world_unlock();
	}
	if (result > 0 && !(cloning.request.flags & CLONE_THREAD))
		report_child(result);
	cpu_finish_syscall(&thread->cpu, call->next_address, result);
	signals_apply_mask(thread);
	return SYSCALL_COMPLETED;
}

void process_note_unprofiled(const struct thread *thread)
{
	int64_t ran = rough_total(thread) - thread->total_at_start;
	if (ran > UNPROFILED_WARNING_COST)
		collector_warn(
			"process %d ran about %ld instructions in its parent's memory, which no "
			"profile holds",
			thread->pid, ran);
}

void process_release_sharers(const struct thread *thread)
{
	threads_discard_gone_sharers();
	const struct thread *sharer = threads_find_sharer();
	if (!sharer)
		return;
	if (sharer->is_profiled)
		collector_warn(
			"process %d shares the memory of process %d, and outlives it unprofiled",
			sharer->pid, thread->pid);
	lock_release_when_gone(world_mutex());
}

void process_finish(struct thread *thread, int status)
{
	if (thread->process) {
		// Its slot is taken back once it is gone.
		if (!thread->is_profiled)
			process_note_unprofiled(thread);
		thread_leave(thread);
		world_unlock();
		return;
	}
	world_stop();
	process_release_sharers(thread);
	// A program that has crashed may have overwritten anything.
	if (WIFEXITED(status))
		saved_code_offer();
	session->mailbox.exit.wait_status = status;
	int64_t answer =
		collector_request_while(REQUEST_EXIT, WIFEXITED(status) ? teardown_memory : NULL);
	collector_set_absent(true);
	if (answer & EXIT_ANSWER_COLLECTOR_ENDS)
		SYSCALL(wait4, session->settings.collector_pid, 0, __WALL, 0);
	if (answer & EXIT_ANSWER_WRITE_FAILED)
		SYSCALL(exit_group, STATUS_OWN_FAILURE);
}

void process_exit(const struct emulation *call, int status, bool whole_process)
{
	struct thread *thread = call->thread;
	// A signal that was caught is handled first, as it would have been natively.
	signals_block_all();
	world_lock();
	if (thread->slot->attention & ATTENTION_SIGNAL) {
		thread->syscall_start = 0;
		world_unlock();
		signals_open_own();
		trampoline_run(thread);
	}
	dispatch_complete(call);
	bool is_last = thread_is_last(thread);
	if (thread->is_profiled && (is_last ? thread->process : !whole_process))
		thread_exit(thread, status);
	process_finish(thread, (status & 0xff) << 8);
	for (;;)
		raw_syscall(whole_process ? SYS_exit_group : SYS_exit, status, 0, 0, 0, 0, 0);
}
