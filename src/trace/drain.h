// Drains all rings, in rounds and in the order of time, and keeps up with threads as they come and
// go.
#pragma once

#include "trace/switches.h"
#include "trace/thread.h"

struct drain {
	struct recording recording;
	struct switches switches;
	uint64_t time; // All events up to this have been taken.

	struct traced_thread *by_ring[MOST_RINGS];
	uint16_t *ring_of_tid; // Plus one.
	ARRAY_OF(struct traced_thread *) threads, busy;
	ARRAY_OF(struct traced_process *) processes;
	size_t next_checked, new_threads;
};

// The caller starts the archive's writer and the clock, and may open the switches.
void drain_init(struct drain *drain, const struct trace_config *config,
		struct trace_channel *channel);

// Returns how many events it took.
uint64_t drain_round(struct drain *drain);

// Finds out whether some threads, or all, have ended. The next round is then their last.
void drain_check_threads(struct drain *drain, bool all);

// Hands all events so far to the archive. With `extend`, open calls last until the drain's time.
void drain_cut(struct drain *drain, bool extend);
void drain_snapshot(struct drain *drain, struct trace_snapshot snapshot); // Takes its reason.

bool drain_has_running_calls(const struct drain *drain); // Whether a live thread has made any.
void drain_end_threads(struct drain *drain);
