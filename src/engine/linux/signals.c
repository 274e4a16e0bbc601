#include "engine/linux/signals.h"

#include "engine/cache/code_watch.h"
#include "engine/collector.h"
#include "engine/guest_memory.h"
#include "engine/layout.h"
#include "engine/linux/process.h"
#include "engine/linux/wait_mask.h"
#include "engine/world.h"
#include "engine/x86/signal_frame.h"
#include "engine/x86/trampolines.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <string.h>

#define ACTION_RESTORER 0x04000000
#define KNOWN_ACTION_FLAGS                                                                 \
	(SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_NODEFER | \
	 SA_RESETHAND | ACTION_RESTORER | 0x800u)
#define UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
#define HARMLESS_BY_DEFAULT                                                                      \
	(SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH) | \
	 SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))
#define ACTIONS_SIZE ((SIGNAL_COUNT + 1) * sizeof(struct signal_action))

enum {
	HANDLER_DEFAULT,
	HANDLER_IGNORE
};

static long set_kernel_action(int number, const struct signal_action *action)
{
	return SYSCALL(rt_sigaction, number, action, 0, sizeof(uint64_t));
}

// The engine also catches what would kill the program, so that the profile is written first.
static void install(int number, const struct signal_action *action)
{
	bool harmless =
		action->handler == HANDLER_IGNORE ||
		(action->handler == HANDLER_DEFAULT && SIGNAL_BIT(number) & HARMLESS_BY_DEFAULT);
	if (harmless && !(SIGNAL_BIT(number) & ENGINE_SIGNALS)) {
		set_kernel_action(number, action);
		return;
	}
	uint64_t kept = action->flags & (SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT);
	if (action->handler <= HANDLER_IGNORE)
		kept |= SA_RESTART;
	struct signal_action own = { (uint64_t)signal_handler,
				     SA_SIGINFO | SA_ONSTACK | ACTION_RESTORER | kept,
				     (uint64_t)trampoline_signal_return, ~0ul };
	set_kernel_action(number, &own);
}

static void set_kernel_mask(uint64_t mask)
{
	SYSCALL(rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof(mask));
}

void signals_block_all(void)
{
	set_kernel_mask(~0ul);
}

bool signals_try_mask(uint64_t mask)
{
	const uint64_t arguments[6] = { SIG_SETMASK, (uint64_t)&mask, 0, sizeof(mask) };
	return trampoline_syscall(SYS_rt_sigprocmask, arguments) != SYSCALL_RESTART;
}

void signals_open_own(void)
{
	uint64_t own = ENGINE_SIGNALS;
	SYSCALL(rt_sigprocmask, SIG_UNBLOCK, &own, 0, sizeof(own));
}

void signals_apply_mask(const struct thread *thread)
{
	set_kernel_mask(thread->mask & ~ENGINE_SIGNALS);
}

void signals_start(struct thread *thread)
{
	uint64_t all = ~0ul;
	SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, &thread->mask, sizeof(all));
	thread->actions = pages_map(ACTIONS_SIZE);
	for (int number = 1; number <= SIGNAL_COUNT; number++) {
		SYSCALL(rt_sigaction, number, 0, &thread->actions[number], sizeof(all));
		install(number, &thread->actions[number]);
	}
}

uint64_t signals_with_action(const struct thread *thread, bool are_ignored)
{
	uint64_t set = 0;
	for (int number = 1; number <= SIGNAL_COUNT; number++) {
		uint64_t handler = thread->actions[number].handler;
		if (are_ignored ? handler == HANDLER_IGNORE : handler > HANDLER_IGNORE)
			set |= SIGNAL_BIT(number);
	}
	return set;
}

void signals_copy_actions(const struct thread *parent, struct thread *child)
{
	child->actions = memcpy(child->own_actions, parent->actions, ACTIONS_SIZE);
}

void signals_clear_handlers(struct thread *thread)
{
	for (int number = 1; number <= SIGNAL_COUNT; number++) {
		struct signal_action *action = &thread->actions[number];
		*action = (struct signal_action){ .handler = action->handler == HANDLER_IGNORE };
		install(number, action);
	}
}

void signals_before_exec(const struct thread *thread)
{
	for (int number = 1; number <= SIGNAL_COUNT; number++)
		if (SIGNAL_BIT(number) & ENGINE_SIGNALS &&
		    thread->actions[number].handler == HANDLER_IGNORE)
			set_kernel_action(number, &thread->actions[number]);
	set_kernel_mask(thread->mask);
}

void signals_after_failed_exec(const struct thread *thread)
{
	for (int number = 1; number <= SIGNAL_COUNT; number++)
		if (SIGNAL_BIT(number) & ENGINE_SIGNALS)
			install(number, &thread->actions[number]);
	signals_open_own();
}

long signals_sigaction(struct thread *thread, const uint64_t arguments[6])
{
	int number = (int)arguments[0];
	struct signal_action action, old;
	if (arguments[3] != sizeof(uint64_t))
		return -EINVAL;
	if (arguments[1] && guest_read(&action, arguments[1], sizeof(action)))
		return -EFAULT;
	if (number < 1 || number > SIGNAL_COUNT ||
	    (arguments[1] && SIGNAL_BIT(number) & UNBLOCKABLE))
		return -EINVAL;

	world_lock();
	old = thread->actions[number];
	if (arguments[1]) {
		action.flags &= KNOWN_ACTION_FLAGS;
		action.mask &= ~UNBLOCKABLE;
		thread->actions[number] = action;
		install(number, &action);
	}
	world_unlock();
	return arguments[2] ? guest_write(arguments[2], &old, sizeof(old)) : 0;
}

// A signal of the engine's that was sent while the program blocked it may be due now.
static void recheck_held(struct thread *thread)
{
	if (thread->caught_count)
		thread->slot->attention |= ATTENTION_SIGNAL;
}

long signals_sigprocmask(struct thread *thread, const uint64_t arguments[6])
{
	uint64_t old = thread->mask, set;
	if (arguments[3] != sizeof(set))
		return -EINVAL;
	if (arguments[1]) {
		int how = (int)arguments[0];
		if (guest_read(&set, arguments[1], sizeof(set)))
			return -EFAULT;
		if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
			return -EINVAL;
		uint64_t mask = how == SIG_UNBLOCK ? old & ~set : set;
		if (how == SIG_BLOCK)
			mask |= old;
		// A signal that was caught under the old mask must be handled under it.
		if (!signals_try_mask(mask & ~ENGINE_SIGNALS))
			return SYSCALL_RESTART;
		thread->mask = mask & ~UNBLOCKABLE;
		recheck_held(thread);
	}
	return arguments[2] ? guest_write(arguments[2], &old, sizeof(old)) : 0;
}

static bool queue_again(const struct thread *thread, const siginfo_t *info)
{
	return SYSCALL(rt_tgsigqueueinfo, thread->pid, thread->tid, info->si_signo, info) == 0;
}

long signals_pass_on(struct thread *thread, long number, const uint64_t arguments[6])
{
	bool holds_any = thread->caught_count;
	if (holds_any) {
		if (!signals_try_mask(~0ul))
			return SYSCALL_RESTART;
		for (; thread->caught_count; thread->caught_count--)
			queue_again(thread, &thread->caught[thread->caught_count - 1].info);
		set_kernel_mask(thread->mask);
	}
	struct masked_call masked;
	bool has_mask = wait_mask_copy_call(number, arguments, &masked);
	uint64_t waiting_mask = has_mask ? masked.mask : 0;
	if (has_mask && !holds_any) // A kick must still end the wait.
		masked.mask &= ~SIGNAL_BIT(KICK_SIGNAL);
	long result = trampoline_syscall(number, has_mask ? masked.arguments : arguments);
	// The program must not learn of a kick from `everycall control`.
	bool took_kick = number == SYS_rt_sigtimedwait && result == KICK_SIGNAL &&
			 session->control > CONTROL_TAKEN;
	if (took_kick)
		thread->slot->attention |= ATTENTION_COLLECTION;
	if (took_kick || (result == -EINTR && !thread->caught_count &&
			  thread->slot->attention & ATTENTION_COLLECTION))
		result = SYSCALL_RESTART;
	if (result == -EINTR && has_mask && thread->caught_count) {
		thread->has_waiting_mask = true;
		thread->waiting_mask = waiting_mask;
	}
	if (holds_any)
		signals_open_own();
	return result;
}

void signals_raise_fault(struct thread *thread, const struct caught_signal *fault)
{
	thread->fault = *fault;
	thread->slot->attention |= ATTENTION_SIGNAL;
}

void signals_die(struct thread *thread, int number)
{
	process_finish(thread, number);
	set_kernel_action(number, &(struct signal_action){ 0 });
	set_kernel_mask(~SIGNAL_BIT(number));
	SYSCALL(tgkill, thread->pid, thread->tid, number);
	// The first process of a container cannot be killed by its own signal.
	for (;;)
		SYSCALL(exit_group, 128 + number);
}

static void force_segv(struct thread *thread, int failed_number)
{
	if (failed_number == SIGSEGV)
		signals_die(thread, SIGSEGV);
	struct caught_signal fault = { .info.si_signo = SIGSEGV, .info.si_code = SI_KERNEL };
	signals_raise_fault(thread, &fault);
}

static void deliver(struct thread *thread, const struct caught_signal *signal, bool is_fault)
{
	int number = signal->info.si_signo;
	INVARIANT(number >= 1 && number <= SIGNAL_COUNT && !thread->slot->fragment);
	struct signal_action *action = &thread->actions[number];
	if (is_fault && (action->handler == HANDLER_IGNORE || thread->mask & SIGNAL_BIT(number)))
		signals_die(thread, number);
	if (action->handler == HANDLER_IGNORE)
		return;
	if (action->handler == HANDLER_DEFAULT) {
		if (!(SIGNAL_BIT(number) & HARMLESS_BY_DEFAULT) && (is_fault || thread->pid != 1))
			signals_die(thread, number);
		if (thread->pid != 1) // The program gave up its handler just now.
			SYSCALL(tgkill, thread->pid, thread->tid, number);
		return;
	}
	if (!signal_frame_push(thread, signal, action)) {
		force_segv(thread, number);
		return;
	}
	if (thread->has_waiting_mask)
		thread->mask = thread->waiting_mask & ~UNBLOCKABLE;
	thread->has_waiting_mask = false;
	thread->mask |= action->mask | (action->flags & SA_NODEFER ? 0 : SIGNAL_BIT(number));
	if (action->flags & SA_RESETHAND) {
		action->handler = HANDLER_DEFAULT;
		install(number, action);
	}
}

static void deliver_fault(struct thread *thread)
{
	struct caught_signal fault = thread->fault;
	thread->fault.info.si_signo = 0;
	if (!signal_is_refused_write(&fault) || !watch_allow_write(fault.fault_address, thread->pc))
		deliver(thread, &fault, true);
}

void signals_deliver(struct thread *thread)
{
	// The engine's own signals stay open, for faults on the program's memory.
	set_kernel_mask(~ENGINE_SIGNALS);
	while (thread->fault.info.si_signo)
		deliver_fault(thread);

	struct caught_signal caught[MOST_CAUGHT];
	uint32_t count = thread->caught_count;
	do
		memcpy(caught, thread->caught, count * sizeof(*caught));
	while (!atomic_compare_exchange_strong(&thread->caught_count, &count, 0));

	for (const struct caught_signal *signal = caught; signal < caught + count; signal++) {
		uint64_t mask = thread->has_waiting_mask ? thread->waiting_mask : thread->mask;
		if (!(mask & SIGNAL_BIT(signal->info.si_signo)))
			deliver(thread, signal, false);
		else if (SIGNAL_BIT(signal->info.si_signo) & ENGINE_SIGNALS ||
			 !queue_again(thread, &signal->info))
			signals_keep(thread, signal); // It cannot wait in the kernel.
	}
	thread->has_waiting_mask = false;
	signals_apply_mask(thread);
}

void signals_sigreturn(const struct emulation *call)
{
	struct thread *thread = call->thread;
	set_kernel_mask(~ENGINE_SIGNALS);
	world_lock();
	world_make_room();
	dispatch_complete(call);
	if (!signal_frame_pop(thread))
		force_segv(thread, 0);
	world_unlock();
	thread->mask &= ~UNBLOCKABLE;
	if (thread->caught_count)
		recheck_held(thread);
	else
		signals_apply_mask(thread);
}
