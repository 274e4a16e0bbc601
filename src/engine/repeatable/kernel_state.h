// What the kernel is doing with one of the program's threads. The collector reads that from /proc,
// since a descriptor that the engine opened would take a number away from the program.
#pragma once

#include "engine/thread.h"

enum kernel_state {
	KERNEL_BUSY,	// The thread runs, or waits for a processor or for the engine's lock.
	KERNEL_STALLED, // It waits for a disk, a page or a vfork child.
	KERNEL_ASLEEP,	// It waits for an event, or has ended.
};

// These need the lock.
enum kernel_state kernel_state_of(int tid);
void kernel_state_await_end(int pid, int tid); // The thread needs no lock to end.

// To be called every few milliseconds for the thread that has the turn. Returns KERNEL_BUSY unless
// it has been asleep since the last time, or has been stalled for very long.
enum kernel_state kernel_state_watch(const struct thread *thread);
