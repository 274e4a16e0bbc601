// The engine's one lock, and stopping all threads.
//
// A thread that is in the engine or in a system call rests: it has published where it stands, and
// whoever holds the lock may move it out of its fragment. Only a running thread needs a signal.
#pragma once

#include "engine/thread.h"

void world_lock(void);
bool world_try_lock(void); // The only way for a running thread.
void world_unlock(void);
struct lock *world_mutex(void); // For the ends of threads and processes.
bool world_is_wanted(void);	// Whether any thread waits for the lock.
void world_after_fork(void);	// In the child, which has no other thread.

void world_rest(struct thread *thread);
// Returns false, with the thread still resting, if the world is being stopped.
bool world_run(struct thread *thread);

// With the lock held: takes every thread out of its fragment. None runs until the lock is released.
void world_stop(void);

// With the lock held: stops the world and empties the code cache.
void world_flush(void);
// With the lock held: calls world_flush() if the code cache is nearly full.
void world_make_room(void);
