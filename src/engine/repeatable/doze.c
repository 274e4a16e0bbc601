#include "engine/repeatable/doze.h"

#include "engine/collection.h"
#include "engine/collector.h"
#include "engine/linux/signals.h"
#include "engine/repeatable/program_call.h"
#include "engine/repeatable/time_pair.h"
#include "engine/world.h"
#include "engine/x86/trampolines.h"
#include "runtime/lock.h"

void doze_hold_attention(struct thread *thread)
{
	struct turn *turn = &thread->repeatable.turn;
	turn->held_attention |= atomic_exchange(&thread->slot->attention, 0);
	if (turn->held_attention & ATTENTION_COLLECTION && session->control > CONTROL_TAKEN) {
		thread_leave(thread);
		collection_attend(thread);
		turn->held_attention |= atomic_exchange(&thread->slot->attention, 0);
	}
}

void doze_release_attention(struct thread *thread)
{
	uint32_t *held = &thread->repeatable.turn.held_attention;
	if (*held & ~ATTENTION_STOP)
		thread->slot->attention |= *held & ~ATTENTION_STOP;
	*held = 0;
}

void doze_receive_signals(struct thread *thread)
{
	SYSCALL(getpid); // The kernel delivers signals as any call returns.
	doze_hold_attention(thread);
}

bool doze_polling(struct thread *thread, int64_t duration, struct pollfd *descriptors, size_t count)
{
	struct turn *turn = &thread->repeatable.turn;
	struct time_pair time = time_to_pair(duration, NANOSECOND);
	uint64_t limit = duration == NEVER ? 0 : (uint64_t)&time;
	const uint64_t polling[6] = { (uint64_t)descriptors, count, limit };
	const uint64_t waiting[6] = { (uint64_t)&turn->is_dozing, FUTEX_WAIT_PRIVATE, true, limit };
	turn->is_dozing = true;
	turn->needs_kick = count;
	world_unlock();
	long result = count ? trampoline_syscall(SYS_ppoll, polling)
			    : trampoline_syscall(SYS_futex, waiting);
	world_lock();
	bool was_woken = !atomic_exchange(&turn->is_dozing, false);
	if (was_woken && turn->needs_kick)
		doze_receive_signals(thread);
	else
		doze_hold_attention(thread);
	return result == (count ? 0 : -ETIMEDOUT);
}

bool doze(struct thread *thread, int64_t duration)
{
	return doze_polling(thread, duration, NULL, 0);
}

// Returns whether the thread's futex is still to be woken.
static bool begin_waking(struct thread *thread)
{
	struct turn *turn = &thread->repeatable.turn;
	if (!atomic_exchange(&turn->is_dozing, false))
		return false;
	if (turn->needs_kick)
		signals_kick(thread);
	return !turn->needs_kick;
}

static void wake_futex(struct thread *thread)
{
	SYSCALL(futex, &thread->repeatable.turn.is_dozing, FUTEX_WAKE_PRIVATE, 1);
}

void doze_wake(struct thread *thread)
{
	if (begin_waking(thread))
		wake_futex(thread);
}

void doze_wake_unlocked(struct thread *thread)
{
	if (!begin_waking(thread))
		return;
	world_unlock();
	wake_futex(thread);
	world_lock();
}
