// A thread runs for a slice, which is a number of preemption points: backward branches, calls and
// indirect jumps. Translated code counts them down, and the thread's pause instructions too.
#include "engine/repeatable/serial.h"

#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/mode.h"
#include "engine/repeatable/doze.h"
#include "engine/repeatable/serial_futex.h"
#include "engine/repeatable/turns.h"
#include "engine/repeatable/virtual_clock.h"
#include "engine/world.h"
#include "runtime/memory.h"

#include <linux/sched.h>

#define POINTS_IN_SLICE 100000
#define PAUSES_IN_SLICE 100 // A thread that pauses is spinning, and waits for another.
#define POINTS_PER_SYSCALL 100
#define UNCOUNTED_TIME_PER_POINT (5 * NANOSECOND) // While no instructions are counted.

// Slices vary in length by a fixed pattern. Otherwise a loop could be stopped at the same place
// each time, which might be where it holds a lock that another thread needs.
#define SLICE_STRIDE 1543
#define SLICE_SPREAD 4099

static uint64_t preemptions;

uint64_t serial_preemptions(void)
{
	return preemptions;
}

void serial_begin_slice(struct thread *thread)
{
	struct turn *turn = turn_of(thread);
	turn->slice = POINTS_IN_SLICE + turn->slice_count++ * SLICE_STRIDE % SLICE_SPREAD;
	thread->slot->points_left = turn->slice;
	thread->slot->pauses_left = PAUSES_IN_SLICE;
}

void serial_end_slice(struct thread *thread)
{
	uint64_t used = turn_of(thread)->slice - thread->slot->points_left;
	if (!mode_counts())
		virtual_clock_add_work(thread, (int64_t)used * UNCOUNTED_TIME_PER_POINT);
	virtual_clock_read(thread);
	doze_hold_attention(thread);
}

static void regain_turn(struct thread *thread)
{
	if (turn_of(thread)->state == TURN_IN_KERNEL)
		turns_resume(thread);
}

void serial_lock(struct thread *thread)
{
	world_lock();
	regain_turn(thread);
}

void serial_yield(struct thread *thread)
{
	serial_end_slice(thread);
	turns_yield(thread);
	serial_begin_slice(thread);
}

void serial_poll(struct thread *thread)
{
	regain_turn(thread);
	if (turn_of(thread)->state == TURN_RUNNING && turns_thread_count() > 1) {
		preemptions++;
		serial_yield(thread);
	} else {
		serial_begin_slice(thread);
	}
	doze_release_attention(thread);
}

void serial_before_syscall(struct thread *thread)
{
	if (turn_of(thread)->state == TURN_UNSCHEDULED)
		return;
	serial_lock(thread);
	world_unlock();
	doze_release_attention(thread);
}

void serial_after_syscall(struct thread *thread, long result)
{
	if (turn_of(thread)->state != TURN_UNSCHEDULED) {
		serial_lock(thread);
		// A loop that polls with system calls has few points, and must give way too.
		if (result != SYSCALL_RESTART && thread->slot->points_left > POINTS_PER_SYSCALL) {
			thread->slot->points_left -= POINTS_PER_SYSCALL;
			virtual_clock_add_work(thread,
					       POINTS_PER_SYSCALL * UNCOUNTED_TIME_PER_POINT);
		}
		world_unlock();
	}
	doze_release_attention(thread);
}

void serial_add_thread(struct thread *parent, struct thread *child, uint64_t clone_flags)
{
	*turn_of(child) = (struct turn){ 0 };
	serial_begin_slice(child);
	// The holder tests the descriptors of all threads, so they must share them.
	const uint64_t needed = CLONE_THREAD | CLONE_FILES;
	if (!session->settings.serial_threads || (clone_flags & needed) != needed ||
	    !child->is_profiled)
		return;
	if (!turns_thread_count()) {
		serial_futex_reset();
		turns_begin(parent);
		serial_begin_slice(parent);
		mode_start_polling();
	}
	if (turn_of(parent)->state == TURN_UNSCHEDULED)
		return;
	regain_turn(parent);
	doze_release_attention(parent);
	turns_add(child);
}

void serial_start_thread(struct thread *thread)
{
	if (turn_of(thread)->state == TURN_UNSCHEDULED)
		return;
	world_lock();
	doze_hold_attention(thread);
	turns_resume(thread);
	world_unlock();
	doze_release_attention(thread);
}

void serial_remove_thread(struct thread *thread)
{
	struct turn *turn = turn_of(thread);
	if (turn->state == TURN_UNSCHEDULED)
		return;
	if (!turn->has_started) {
		turns_remove(thread);
		return;
	}
	regain_turn(thread);
	serial_end_slice(thread);
	turns_remove_ending(thread);
}

void serial_after_fork(struct thread *thread)
{
	turns_forget_all();
	*turn_of(thread) = (struct turn){ 0 };
}
