// What the engine tells the timeline of `everycall trace`. Its lock is held. None of these does
// anything unless calls are traced.
#pragma once

#include "engine/thread.h"

void probe_start_timeline(char *const *arguments);
void probe_object_mapped(uint32_t object, uint64_t start, uint64_t size, uint64_t offset,
			 uint64_t inode, const char *path);

// The thread itself calls these. A forked child passes on what the first gave to its parent.
uint32_t probe_before_fork(const struct thread *thread);
void probe_thread_started(struct thread *thread, uint32_t fork);
void probe_engine_busy(const struct thread *thread, bool is_busy); // Needs no lock.

// The thread has just used PR_SET_TSC, and has told the timeline of nothing since. Needs no lock.
void probe_clock_changed(struct thread *thread);

// Whether calls of the scope are recorded or watched, and so must not be inlined.
bool probe_needs_frame(uint32_t scope);

// The engine has opened the top frame for a new call, or has closed frames whose calls have ended.
void probe_function_entered(const struct thread *thread);
void probe_frames_left(const struct thread *thread, const struct frame *frames, size_t count);
void probe_stack_moved(void);

// Drops the code that records functions which the trace has muted.
void probe_drop_muted(void);
