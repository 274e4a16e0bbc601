// Futexes, and a lock on them. A zeroed lock is free.
#pragma once

#include "runtime/syscall.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <time.h>

// Sleeps while the word has the value. A NULL timeout waits for ever. Works across processes.
static inline long futex_wait(_Atomic uint32_t *word, uint32_t value,
			      const struct timespec *timeout)
{
	return SYSCALL(futex, word, FUTEX_WAIT, value, timeout);
}

static inline void futex_wake_all(_Atomic uint32_t *word)
{
	SYSCALL(futex, word, FUTEX_WAKE, INT_MAX);
}

enum {
	LOCK_FREE,
	LOCK_HELD,
	LOCK_CONTENDED
};

struct lock {
	_Atomic uint32_t state;
};

static inline void lock_acquire(struct lock *lock)
{
	// Most holders are done sooner than a sleep and a wake-up would be.
	for (int spins = 0; spins < 200; spins++) {
		uint32_t expected = LOCK_FREE;
		if (lock->state == LOCK_FREE &&
		    atomic_compare_exchange_strong(&lock->state, &expected, LOCK_HELD))
			return;
		__builtin_ia32_pause();
	}
	while (atomic_exchange(&lock->state, LOCK_CONTENDED) != LOCK_FREE)
		futex_wait(&lock->state, LOCK_CONTENDED, NULL);
}

static inline void lock_release(struct lock *lock)
{
	if (atomic_exchange(&lock->state, LOCK_FREE) == LOCK_CONTENDED)
		SYSCALL(futex, &lock->state, FUTEX_WAKE, 1);
}

// Has the kernel release the lock when the calling thread ends or execs, for other processes that
// share this memory. It takes the place of the thread's set_tid_address().
static inline void lock_release_when_gone(struct lock *lock)
{
	SYSCALL(set_tid_address, &lock->state);
}

// Returns false if the lock stays held for a tenth of a second.
static inline bool lock_acquire_soon(struct lock *lock)
{
	static const struct timespec patience = { .tv_nsec = 100000000 };
	while (atomic_exchange(&lock->state, LOCK_CONTENDED) != LOCK_FREE)
		if (futex_wait(&lock->state, LOCK_CONTENDED, &patience) == -ETIMEDOUT)
			return false;
	return true;
}
