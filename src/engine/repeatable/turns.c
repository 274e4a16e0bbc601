#include "engine/repeatable/turns.h"

#include "engine/collector.h"
#include "engine/guest_memory.h"
#include "engine/linux/signals.h"
#include "engine/repeatable/doze.h"
#include "engine/repeatable/kernel_state.h"
#include "engine/repeatable/kick_timer.h"
#include "engine/repeatable/virtual_clock.h"
#include "engine/x86/host.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <poll.h>

#define BY_AGE repeatable.turn.by_age
#define WATCHDOG_PERIOD (4 * MILLISECOND)
#define SETTLING_PAUSE (20 * MICROSECOND)
#define MOST_STALLED_LOOKS 10000

// A wait times out when it has really lasted this much too long, whatever the virtual clock says:
// that clock hardly moves while a thread makes slow system calls.
#define LATENESS_FACTOR 50
#define LATENESS_MARGIN (2 * SECOND)

// Without --repeatable a wait must not end before its real deadline. All threads pause for that,
// unless it is further off than this.
#define LONGEST_PAUSE SECOND

static struct thread_list all_threads;
static _Atomic uint32_t thread_count;
static struct thread *holder, *watchdog;
static bool holder_listens; // It wants to be woken when another thread has news.
static uint32_t news_count, turns_until_test;
static int64_t time_idled;

// The last holder, if it passed the turn on before it could enter the kernel to wait or to end.
static struct thread *stepped_aside;
static int ending_pid, ending_tid;

static struct thread *timed_waiter; // The kick timer runs for it, since there is no holder.

uint32_t turns_thread_count(void)
{
	return thread_count;
}

int64_t turns_time_idled(void)
{
	return time_idled;
}

void turns_note_ready(void)
{
	if (holder && holder_listens)
		doze_wake(holder);
}

// ---- News: signals, and returns from the kernel

static void announce_news(struct thread *thread)
{
	news_count += !turn_of(thread)->has_news;
	turn_of(thread)->has_news = true;
	turns_note_ready();
}

static void drop_news(struct thread *thread)
{
	news_count -= turn_of(thread)->has_news;
	turn_of(thread)->has_news = false;
}

// The order is that of the threads' creation, since the order of their news depends on timing.
static void collect_news(void)
{
	for (struct thread *thread = TAILQ_FIRST(&all_threads); news_count;
	     thread = TAILQ_NEXT(thread, BY_AGE)) {
		const struct turn *turn = turn_of(thread);
		if (turn->has_news && turn->state == TURN_IN_KERNEL)
			queues_make_ready(thread);
		else if (turn->has_news && turn->state == TURN_WAITING)
			queues_end_wait(thread,
					doze_holds_signal(thread) ? WAIT_INTERRUPTED : WAIT_WOKEN);
		drop_news(thread);
	}
}

static bool listen_for_news(struct thread *thread, int64_t duration, struct pollfd *descriptors,
			    size_t count)
{
	holder_listens = true;
	bool has_timed_out = doze_polling(thread, duration, descriptors, count);
	holder_listens = false;
	return has_timed_out;
}

// Waits until another thread has returned from the kernel, or is asleep there.
static void settle(struct thread *thread, struct thread *other)
{
	struct turn *turn = turn_of(other);
	for (unsigned stalled_looks = 0; !turn->has_news;) {
		enum kernel_state state = kernel_state_of(other->tid);
		if (state == KERNEL_ASLEEP)
			return;
		if (state == KERNEL_STALLED && ++stalled_looks == MOST_STALLED_LOOKS) {
			turn->wait.waker = WAKER_NONE;
			return;
		}
		listen_for_news(thread, SETTLING_PAUSE, NULL, 0);
	}
}

// A call that returns can end another's wait, so this goes on until nothing changes.
static void settle_all(struct thread *thread, enum waker waker)
{
	uint32_t known_news;
	do {
		known_news = news_count;
		struct thread *other;
		FOR_EACH_THREAD(other, &threads_in_kernel)
			if (turn_of(other)->wait.waker == waker)
				settle(thread, other);
	} while (news_count != known_news);
}

// When a thread ends, the kernel changes and wakes the futexes of its joiner and its robust locks.
static void settle_after_end(struct thread *thread)
{
	kernel_state_await_end(ending_pid, ending_tid);
	ending_tid = 0;
	struct thread *other;
	FOR_EACH_THREAD(other, &threads_in_kernel) {
		const struct wait *wait = &turn_of(other)->wait;
		uint32_t value;
		if (wait->waker == WAKER_FUTEX &&
		    (guest_read(&value, wait->futex, sizeof(value)) || value != wait->futex_value))
			settle(thread, other);
	}
}

static void settle_last_holder(struct thread *thread)
{
	if (ending_tid)
		settle_after_end(thread);
	struct thread *other = stepped_aside;
	stepped_aside = NULL;
	if (!other)
		return;
	settle(thread, other);
	if (turn_of(other)->wait.waker == WAKER_ANY_CALL)
		settle_all(thread, WAKER_ANY_CALL);
	else if (turn_of(other)->wait.waker == WAKER_FUTEX && turn_of(other)->has_news)
		settle_all(thread, WAKER_FUTEX);
}

void turns_after_futex_wake(struct thread *thread, long woken)
{
	if (TAILQ_EMPTY(&threads_in_kernel))
		return;
	// They are usually this process's own threads, which is quicker to see by waiting for them.
	while (news_count < woken && !listen_for_news(thread, MILLISECOND, NULL, 0))
		;
	if (news_count < woken)
		settle_all(thread, WAKER_FUTEX);
	collect_news();
}

void turns_after_other_call(struct thread *thread)
{
	settle_all(thread, WAKER_ANY_CALL);
	collect_news();
}

void turns_after_signal(struct thread *thread, int tid)
{
	struct thread *other;
	TAILQ_FOREACH(other, &all_threads, BY_AGE) {
		struct turn *turn = turn_of(other);
		if (other == thread || !turn->has_started || (tid && other->tid != tid))
			continue;
		if (turn->state == TURN_IN_KERNEL && !turn->has_news) {
			settle(thread, other);
			continue;
		}
		turn->is_probed = true;
		doze_wake(other);
		while (turn->is_probed)
			listen_for_news(thread, NEVER, NULL, 0);
	}
	collect_news();
}

// ---- Deadlines

static void time_out(struct thread *thread, struct thread *waiter)
{
	struct turn *turn = turn_of(waiter);
	if (turn->state == TURN_WAITING) {
		queues_end_wait(waiter, WAIT_TIMED_OUT);
		return;
	}
	queues_set_deadline(waiter, NEVER);
	if (!turn->has_news) {
		turn->wait.end = WAIT_TIMED_OUT;
		signals_kick(waiter);
		settle(thread, waiter);
	}
	collect_news();
}

static void time_out_waits(struct thread *thread)
{
	for (struct thread *waiter; (waiter = queues_earliest_deadline());) {
		const struct turn *turn = turn_of(waiter);
		int64_t left = turn->wait.real_deadline - host_time(CLOCK_MONOTONIC);
		if ((-left - LATENESS_MARGIN) / LATENESS_FACTOR > turn->wait.duration)
			virtual_clock_reach(turn->deadline);
		if (turn->deadline > virtual_clock_now())
			return;
		if (left <= 0 || session->settings.repeatable)
			time_out(thread, waiter);
		else if (left > LONGEST_PAUSE)
			queues_set_deadline(waiter, virtual_clock_now() + left);
		else
			doze(thread, left);
	}
}

// Events from outside do not move the virtual clock, but must not postpone a deadline for ever.
static void add_idle_time(int64_t duration)
{
	time_idled += duration;
	for (struct thread *waiter = queues_earliest_deadline(); waiter;
	     waiter = queues_next_deadline(waiter)) {
		const struct turn *turn = turn_of(waiter);
		if (time_idled - turn->wait.idled_at_start >= turn->deadline - virtual_clock_now())
			virtual_clock_reach(turn->deadline);
	}
}

// No thread is ready: waits for an event, or really until the earliest deadline.
static void idle(struct thread *thread)
{
	struct thread *first = queues_earliest_deadline();
	int64_t start = host_time(CLOCK_MONOTONIC);
	int64_t deadline = first ? turn_of(first)->deadline : NEVER;
	int64_t left = first ? MAX(turn_of(first)->wait.real_deadline - start, 0) : NEVER;
	struct pollfd *descriptors;
	size_t count = queues_gather_descriptors(&descriptors);
	if (!left || listen_for_news(thread, left, descriptors, count))
		virtual_clock_reach(deadline);
	else
		add_idle_time(host_time(CLOCK_MONOTONIC) - start);
}

// Every thread is in the kernel, so none is left to time out the earliest wait. The last holder's
// call may yet return at once, and must have the time for that.
static void start_timer(const struct thread *last_holder)
{
	timed_waiter = queues_earliest_deadline();
	if (!timed_waiter)
		return;
	const struct turn *turn = turn_of(timed_waiter);
	int64_t really_left = turn->wait.real_deadline - host_time(CLOCK_MONOTONIC);
	int64_t left = MAX(really_left, turn->deadline - virtual_clock_now());
	kick_timer_start(timed_waiter,
			 MAX(left, timed_waiter == last_holder ? 0 : WATCHDOG_PERIOD));
}

static void stop_timer(void)
{
	if (timed_waiter && kick_timer_stop()) {
		turn_of(timed_waiter)->wait.end = WAIT_TIMED_OUT;
		virtual_clock_reach(turn_of(timed_waiter)->deadline);
	}
	timed_waiter = NULL;
}

// ---- Passing the turn on

static void look_for_own_news(struct thread *thread)
{
	struct turn *turn = turn_of(thread);
	bool has_event = false;
	if (turn->is_probed) {
		doze_receive_signals(thread);
		// A signalfd shows the signals of the thread that polls it.
		has_event =
			turn->list == &polling_threads &&
			SYSCALL(poll, turn->wait.descriptors, turn->wait.descriptor_count, 0) > 0;
		turn->is_probed = false;
		turns_note_ready();
	}
	if (turn->state == TURN_WAITING && (has_event || doze_holds_signal(thread)))
		announce_news(thread);
}

// Makes ready every thread whose wait is over. Descriptors are tested once in each round.
static void end_waits(struct thread *thread)
{
	collect_news();
	if (!turns_until_test || !--turns_until_test || TAILQ_EMPTY(&ready_threads)) {
		queues_test_descriptors();
		struct thread *ready;
		turns_until_test = 0;
		FOR_EACH_THREAD(ready, &ready_threads)
			turns_until_test++;
	}
	time_out_waits(thread);
}

// Any thread other than the holder that is asleep in the scheduler, or soon will be.
static struct thread *find_bystander(void)
{
	struct thread *other;
	TAILQ_FOREACH(other, &all_threads, BY_AGE)
		if (other != holder &&
		    (turn_of(other)->state != TURN_IN_KERNEL || turn_of(other)->has_news))
			return other;
	return NULL;
}

static void run_first_ready(struct thread *thread)
{
	holder = TAILQ_FIRST(&ready_threads);
	queues_move(holder, NULL);
	drop_news(holder);
	turn_of(holder)->state = TURN_RUNNING;
	if (holder != thread) {
		watchdog = thread;
		doze_wake_unlocked(holder);
	} else if ((!watchdog || watchdog == thread) && (watchdog = find_bystander())) {
		doze_wake(watchdog);
	}
}

// The holder is not running. Its choice is the same whichever thread it is.
static void choose_next(struct thread *thread)
{
	settle_last_holder(thread);
	look_for_own_news(thread);
	end_waits(thread);
	if (!TAILQ_EMPTY(&ready_threads))
		run_first_ready(thread);
	else if (!news_count &&
		 !(turn_of(thread)->state == TURN_WAITING && doze_holds_signal(thread)))
		idle(thread);
}

// Leaves the choice of the next thread to another, or to the first that returns from the kernel.
static void pass_choice_on(void)
{
	const struct thread *last_holder = holder;
	if (watchdog == holder)
		watchdog = NULL;
	holder = TAILQ_FIRST(&ready_threads) ?: find_bystander();
	if (holder)
		doze_wake(holder);
	else
		start_timer(last_holder);
}

static void move_to_kernel(struct thread *thread)
{
	turn_of(thread)->state = TURN_IN_KERNEL;
	queues_move(thread, &threads_in_kernel);
}

static void take_turn_if_blocked(struct thread *thread)
{
	struct turn *turn = turn_of(holder);
	if (turn->state != TURN_RUNNING || turn->is_dozing || !turn->has_started)
		return;
	enum kernel_state state = kernel_state_watch(holder);
	if (state == KERNEL_BUSY)
		return;
	turn->wait = (struct wait){ .waker = state == KERNEL_ASLEEP ? WAKER_ANY_CALL : WAKER_NONE };
	move_to_kernel(holder);
	stepped_aside = state == KERNEL_ASLEEP ? holder : NULL;
	holder = thread;
}

static void await_turn(struct thread *thread)
{
	while (turn_of(thread)->state != TURN_RUNNING) {
		holder = holder ?: thread;
		if (holder == thread) {
			choose_next(thread);
			continue;
		}
		look_for_own_news(thread);
		if (holder == thread || turn_of(thread)->state == TURN_RUNNING)
			continue;
		watchdog = watchdog ?: thread;
		bool has_timed_out = doze(thread, watchdog == thread ? WATCHDOG_PERIOD : NEVER);
		if (has_timed_out && watchdog == thread && holder != thread)
			take_turn_if_blocked(thread);
	}
}

void turns_resume(struct thread *thread)
{
	struct turn *turn = turn_of(thread);
	turn->has_started = true;
	if (turn->state == TURN_IN_KERNEL) {
		stop_timer();
		doze_receive_signals(thread); // It may have been kicked.
		announce_news(thread);
	}
	await_turn(thread);
}

void turns_yield(struct thread *thread)
{
	end_waits(thread);
	queues_make_ready(thread);
	run_first_ready(thread);
	await_turn(thread);
}

enum wait_end turns_wait(struct thread *thread, struct thread_list *list, int64_t deadline)
{
	turn_of(thread)->state = TURN_WAITING;
	queues_move(thread, list);
	queues_set_deadline(thread, deadline);
	await_turn(thread);
	return turn_of(thread)->wait.end;
}

void turns_step_aside(struct thread *thread, int64_t deadline)
{
	move_to_kernel(thread);
	queues_set_deadline(thread, deadline);
	stepped_aside = thread;
	pass_choice_on();
}

// ---- Threads that come and go

static void join(struct thread *thread)
{
	turn_of(thread)->deadline = NEVER;
	TAILQ_INSERT_TAIL(&all_threads, thread, BY_AGE);
	thread_count++;
}

void turns_begin(struct thread *first)
{
	TAILQ_INIT(&all_threads);
	queues_reset();
	join(first);
	holder = first;
	turn_of(first)->state = TURN_RUNNING;
	turn_of(first)->has_started = true;
}

void turns_forget_all(void)
{
	thread_count = news_count = turns_until_test = ending_tid = 0;
	holder = watchdog = stepped_aside = timed_waiter = NULL;
	holder_listens = false;
}

void turns_add(struct thread *thread)
{
	join(thread);
	queues_make_ready(thread);
}

void turns_remove(struct thread *thread)
{
	queues_move(thread, NULL);
	TAILQ_REMOVE(&all_threads, thread, BY_AGE);
	thread_count--;
	turn_of(thread)->state = TURN_UNSCHEDULED;
	if (thread == holder)
		pass_choice_on();
	else if (thread == watchdog)
		watchdog = NULL;
}

void turns_remove_ending(struct thread *thread)
{
	ending_pid = thread->pid;
	ending_tid = thread->tid;
	turns_remove(thread);
}
