// What --repeatable and --threads=serial keep for each thread. Only this folder reads it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

struct pollfd;
struct thread;
TAILQ_HEAD(thread_list, thread);

struct thread_clock {
	int64_t executed_at_reading, worked;
	int64_t awaited_deadline, really_waited; // See virtual_wait_end_by_event().
	int64_t real_lead; // Of a real clock over the virtual one, at the last reading.
};

struct random_stream {
	uint64_t state;
	uint64_t next_seed; // For the streams of the threads that this one starts.
};

enum turn_state {
	TURN_UNSCHEDULED, // The thread runs whenever the kernel lets it.
	TURN_RUNNING,
	TURN_READY,
	TURN_WAITING,	// It sleeps in the engine, which knows what it waits for.
	TURN_IN_KERNEL, // It has given up its turn, and is blocked in a real system call.
};

enum wait_end {
	WAIT_WOKEN,
	WAIT_TIMED_OUT,
	WAIT_INTERRUPTED,
	WAIT_NEEDS_KERNEL, // The engine cannot go on watching the descriptors.
};

// What another thread can do to end a wait in the kernel, apart from sending a signal.
enum waker {
	WAKER_NONE,
	WAKER_FUTEX,
	WAKER_ANY_CALL,
};

struct wait {
	int64_t duration, real_deadline, idled_at_start; // If the thread has a deadline.
	struct pollfd *descriptors;
	size_t descriptor_count;
	uint64_t futex; // The word's address, or 0.
	uint32_t futex_value, futex_bits;
	enum waker waker;
	enum wait_end end;
};

struct turn {
	enum turn_state state;
	struct wait wait;
	int64_t deadline;	  // On the virtual clock, or NEVER.
	struct thread_list *list; // The one that `in_list` belongs to.
	TAILQ_ENTRY(thread) in_list, by_deadline, by_age;
	bool has_started;
	bool has_news;	// A signal has reached it, or its system call has returned.
	bool is_probed; // It must look for signals, and then clear this.

	uint64_t slice, slice_count; // The length of its present slice, and how many it has had.
	uint64_t last_futex, preemptions_at_futex;
	unsigned vain_wakes;

	// For doze.c.
	_Atomic uint32_t is_dozing;
	bool needs_kick;
	uint32_t held_attention;
};

struct repeatable_state {
	struct thread_clock clock;
	struct random_stream random;
	struct turn turn;
};
