// One traced thread: reads its ring, and gives each event to the lane of the stack that it is on.
#pragma once

#include "trace/clock.h"
#include "trace/stacks.h"
#include "trace/text_stack.h"
#include "trace/value_stack.h"

#define KEPT_FORKS 1024

struct traced_process {
	uint32_t number;
	uint32_t thread_count, fiber_count;
	struct fiber_stacks stacks;
	char *command;
};

// What all threads share.
struct recording {
	struct lane_context lanes;
	struct trace_channel *channel;
	struct trace_clock clock;
	uint64_t horizon; // No event that has been looked at can be later.
	uint64_t lost_events;
	bool has_clflushopt;

	// A thread's open calls when it forked, by the fork's number.
	struct kept_fork {
		uint32_t number;
		frame_list frames;
	} forks[KEPT_FORKS];

	// Any of these ends a slice, and the caller must see to it.
	struct trace_snapshot wanted_snapshot; // If it has a reason.
	ARRAY_OF(uint32_t) hot_functions;
};

// A stretch off the processor. The last may have no end yet.
struct wait {
	uint64_t start, end;
	enum pause_kind kind;
};

struct traced_thread {
	struct recording *recording;
	struct traced_process *process;
	struct ring *ring;
	const struct raw_event *events;
	uint64_t cursor, head; // These count events.
	uint64_t dropped;      // As of the last look.

	int32_t pid, tid;
	uint32_t fork;
	char name[THREAD_NAME_SIZE + 1];
	uint64_t began, last_seen;
	bool has_ended;

	struct history *history;
	struct address_range own_stack;
	struct lane *own_lane;
	struct lane *lane;	     // The one that it is on; or NULL.
	struct address_range around; // Stack addresses that are sure to be on it.

	ARRAY_OF(struct wait) waits;
	size_t first_wait;
	uint32_t overhead_depth; // How many records of everycall's own work are open.
	enum pause_kind overhead;
	struct text_stack texts;
	struct value_stack values;
	uint64_t stack_low; // Of a fiber that is being announced.
};

struct traced_thread *thread_new(struct recording *recording, struct traced_process *process,
				 struct ring *ring);
void thread_end(struct traced_thread *thread); // Frees it, and its ring.
void thread_end_lane(struct lane *lane);
void thread_rename(struct traced_thread *thread, const char *name);

// Notes how far the ring is filled.
void thread_look(struct traced_thread *thread);

// The time of the next event that it has looked at; or UINT64_MAX.
uint64_t thread_next_time(const struct traced_thread *thread);

// Takes a *slice* of the events up to that time. If other threads have events, the slice ends
// before a change of stacks, since one of them may have to leave that stack first.
void thread_drain(struct traced_thread *thread, uint64_t until, bool is_alone);

// Books the waits before that time. With `extend`, the open calls last until then too.
void thread_catch_up(struct traced_thread *thread, uint64_t time, bool extend);
