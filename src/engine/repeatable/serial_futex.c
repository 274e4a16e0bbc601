#include "engine/repeatable/serial_futex.h"

#include "engine/guest_memory.h"
#include "engine/layout.h"
#include "engine/repeatable/doze.h"
#include "engine/repeatable/serial.h"
#include "engine/repeatable/serial_wait.h"
#include "engine/repeatable/timeout.h"
#include "engine/repeatable/turns.h"
#include "engine/repeatable/virtual_wait.h"
#include "engine/world.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <linux/futex.h>

#define BUCKET_COUNT 1021

// A thread that takes a lock again as soon as it has released it is nearly always stopped with the
// lock held. After a waiter has been woken in vain this often, its waker gives way at once.
#define MOST_VAIN_WAKES 2
#define POINTS_IN_VAIN_WAKE 150 // One system call, and a few branches.

static struct thread_list buckets[BUCKET_COUNT];

// The part of a call that the engine repeats for its own waiters, after the kernel has made it.
struct waking {
	uint64_t address, other_address;
	uint32_t bits;
	long count;	  // How many to wake at the first address.
	long moved_count; // How many more to move to the other.
	long other_count; // How many to wake at the other.
};

void serial_futex_reset(void)
{
	for (size_t i = 0; i < BUCKET_COUNT; i++)
		TAILQ_INIT(&buckets[i]);
}

static struct thread_list *bucket_of(uint64_t address)
{
	return &buckets[address / sizeof(uint32_t) % BUCKET_COUNT];
}

static void count_vain_wakes(struct thread *thread, uint64_t address)
{
	struct turn *turn = turn_of(thread);
	bool was_in_vain = address == turn->last_futex &&
			   serial_preemptions() != turn->preemptions_at_futex &&
			   turn->slice - thread->slot->points_left < POINTS_IN_VAIN_WAKE;
	turn->vain_wakes = was_in_vain ? turn->vain_wakes + 1 : 0;
	turn->last_futex = address;
	turn->preemptions_at_futex = serial_preemptions();
}

static long wait_in_engine(const struct program_call *call, struct wait wait)
{
	uint32_t value;
	serial_lock(call->thread);
	long result = guest_read(&value, wait.futex, sizeof(value));
	if (result || value != wait.futex_value) {
		world_unlock();
		return result ?: -EAGAIN;
	}
	count_vain_wakes(call->thread, wait.futex);
	enum wait_end end = serial_wait(call, wait, bucket_of(wait.futex));
	world_unlock();
	if (end == WAIT_INTERRUPTED)
		return serial_interrupted(call->thread, call->timeout.duration == NEVER);
	return end == WAIT_TIMED_OUT ? -ETIMEDOUT : 0;
}

static long wait_plainly(const struct program_call *call, uint32_t bits)
{
	struct wait wait = { .futex = call->arguments[0],
			     .futex_value = call->arguments[2],
			     .futex_bits = bits,
			     .waker = WAKER_FUTEX };
	if (!bits || wait.futex % sizeof(uint32_t) || call->timeout.is_refused)
		return program_call_make(call);
	if (call->arguments[1] & FUTEX_PRIVATE_FLAG)
		return wait_in_engine(call, wait);
	long result = serial_wait_in_kernel(call, wait);
	// The kernel was given no time-out, and would have restarted the call.
	if (result == SYSCALL_RESTART && call->timeout.duration != NEVER &&
	    doze_holds_signal(call->thread))
		return serial_interrupted(call->thread, false);
	return result;
}

// Wakes waiters, or moves them if there is a destination. Returns how many.
static long take_waiters(uint64_t address, uint32_t bits, long most, uint64_t destination,
			 bool *one_starves)
{
	long count = 0;
	struct thread *next = TAILQ_FIRST(bucket_of(address));
	for (struct thread *waiter; (waiter = next) && count < most;) {
		next = next_in_list(waiter);
		struct turn *turn = turn_of(waiter);
		if (turn->wait.futex != address || !(turn->wait.futex_bits & bits))
			continue;
		count++;
		if (!destination) {
			*one_starves |= turn->vain_wakes >= MOST_VAIN_WAKES;
			queues_end_wait(waiter, WAIT_WOKEN);
		} else if (destination != address) {
			turn->wait.futex = destination;
			queues_move(waiter, bucket_of(destination));
		}
	}
	return count;
}

static long wake_in_engine(const struct waking *waking, long woken, bool *one_starves)
{
	woken += take_waiters(waking->address, waking->bits, waking->count - woken, 0, one_starves);
	if (waking->moved_count)
		woken += take_waiters(waking->address, waking->bits,
				      waking->moved_count - MAX(woken - waking->count, 0),
				      waking->other_address, one_starves);
	return woken + take_waiters(waking->other_address, waking->bits, waking->other_count, 0,
				    one_starves);
}

// `waking` is NULL if the call cannot concern a waiter in the engine.
static long wake(const struct program_call *call, const struct waking *waking)
{
	struct thread *thread = call->thread;
	long woken_in_kernel = program_call_make(call);
	if (woken_in_kernel < 0)
		return woken_in_kernel;
	bool one_starves = false;
	serial_lock(thread);
	long woken =
		waking ? wake_in_engine(waking, woken_in_kernel, &one_starves) : woken_in_kernel;
	if (turn_of(thread)->state == TURN_UNSCHEDULED) {
		turns_note_ready();
	} else {
		bool hands_lock_over = call->number == SYS_futex &&
				       (call->arguments[1] & FUTEX_CMD_MASK) == FUTEX_UNLOCK_PI;
		doze_hold_attention(thread);
		if (woken_in_kernel || hands_lock_over)
			turns_after_futex_wake(thread, MAX(woken_in_kernel, 1));
		if (one_starves)
			serial_yield(thread);
	}
	world_unlock();
	return woken;
}

// Whether FUTEX_WAKE_OP wakes at its second address, which has the old value.
static bool passes_comparison(uint32_t operation, int32_t old)
{
	int32_t operand = (int32_t)(operation << 20) >> 20;
	const bool outcomes[16] = {
		[FUTEX_OP_CMP_EQ] = old == operand,  [FUTEX_OP_CMP_NE] = old != operand,
		[FUTEX_OP_CMP_LT] = (old < operand), [FUTEX_OP_CMP_LE] = old <= operand,
		[FUTEX_OP_CMP_GT] = (old > operand), [FUTEX_OP_CMP_GE] = old >= operand,
	};
	return outcomes[operation >> 24 & 15];
}

static long wake_by_futex(const struct program_call *call, unsigned command)
{
	const uint64_t *arguments = call->arguments;
	int count = (int)arguments[2], second_count = (int)arguments[3];
	// The kernel wakes one thread even for a count of 0, except when it requeues.
	struct waking waking = { arguments[0], arguments[4], FUTEX_BITSET_MATCH_ANY,
				 MAX(count, 1) };
	int32_t old;
	if (command == FUTEX_WAKE_BITSET) {
		waking.bits = arguments[5];
	} else if (command == FUTEX_WAKE_OP) {
		if (!guest_read(&old, arguments[4], sizeof(old)) &&
		    passes_comparison(arguments[5], old))
			waking.other_count = MAX(second_count, 1);
	} else if (command == FUTEX_REQUEUE || command == FUTEX_CMP_REQUEUE) {
		waking.count = count;
		waking.moved_count = second_count;
	} else if (command != FUTEX_WAKE) {
		return wake(call, NULL);
	}
	return wake(call, arguments[1] & FUTEX_PRIVATE_FLAG ? &waking : NULL);
}

static long wake_by_futex2(const struct program_call *call)
{
	const uint64_t *arguments = call->arguments;
	if (call->number == FUTEX2_WAKE_CALL) {
		struct waking waking = { arguments[0], .bits = arguments[1],
					 .count = (int)arguments[2] };
		return wake(call, arguments[3] & FUTEX_PRIVATE_FLAG ? &waking : NULL);
	}
	struct futex_waitv words[2] = { 0 };
	guest_read(words, arguments[0], sizeof(words));
	struct waking waking = { words[0].uaddr, words[1].uaddr, FUTEX_BITSET_MATCH_ANY,
				 (int)arguments[2], (int)arguments[3] };
	return wake(call, words[0].flags & FUTEX_PRIVATE_FLAG ? &waking : NULL);
}

static long wait(const struct program_call *call, unsigned command)
{
	if (turn_of(call->thread)->state == TURN_UNSCHEDULED)
		return virtual_wait_syscall(call);
	if (call->number == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET))
		return wait_plainly(call, command == FUTEX_WAIT ? FUTEX_BITSET_MATCH_ANY
								: call->arguments[5]);
	return serial_wait_in_kernel(call, (struct wait){ .waker = WAKER_FUTEX });
}

bool serial_futex_syscall(const struct program_call *call, long *result)
{
	long number = call->number;
	unsigned command = call->arguments[1] & FUTEX_CMD_MASK;
	if (number == FUTEX2_WAKE_CALL || number == FUTEX2_REQUEUE_CALL)
		*result = wake_by_futex2(call);
	else if (number != SYS_futex && number != SYS_futex_waitv && number != FUTEX2_WAIT_CALL)
		return false;
	else if (call->timeout.form) // Every wait can have a time-out, and nothing else can.
		*result = wait(call, command);
	else
		*result = wake_by_futex(call, command);
	return true;
}
