// The serial scheduler's queues: of threads that are ready to run, and of those that wait. A thread
// is in at most one list, and also among the deadlines if its wait has one. The lock guards them.
#pragma once

#include "engine/repeatable/program_call.h"

// Each is in the order in which its threads joined it.
extern struct thread_list ready_threads, polling_threads, threads_in_kernel;

#define FOR_EACH_THREAD(member, list) TAILQ_FOREACH(member, list, repeatable.turn.in_list)

static inline struct turn *turn_of(struct thread *thread)
{
	return &thread->repeatable.turn;
}

static inline struct thread *next_in_list(struct thread *thread)
{
	return TAILQ_NEXT(thread, repeatable.turn.in_list);
}

void queues_reset(void);

// Moves the thread to the end of the list, or with NULL out of its list.
void queues_move(struct thread *thread, struct thread_list *list);

// Moves the thread to the end of the ready queue, and drops its deadline.
void queues_make_ready(struct thread *thread);
void queues_end_wait(struct thread *thread, enum wait_end end);

// Threads with the same deadline stay in the order in which they got it.
void queues_set_deadline(struct thread *thread, int64_t deadline); // Or NEVER.
struct thread *queues_earliest_deadline(void);
struct thread *queues_next_deadline(struct thread *thread);

// The descriptors of all polling threads. They are valid until the next call.
size_t queues_gather_descriptors(struct pollfd **out);

// Ends the waits of polling threads whose descriptors are ready.
void queues_test_descriptors(void);
