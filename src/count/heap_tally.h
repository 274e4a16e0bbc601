// Adds what --heap has recorded to a profile: to its costs, its calls and its stacks.
#pragma once

#include "channel/heap.h"
#include "count/stack_tally.h"
#include "launch/client.h"

// Which of a process's heap one part of its profile holds.
struct heap_choice {
	uint32_t slot; // Or ALL_SLOTS.

	// With separate threads, one of the last parts holds what belongs to no running thread: the
	// peak, the leaks, and the blocks of ended threads.
	bool has_rest;
	const struct shared_session *shared;

	// The process was killed before it could clear the counts that a dump had taken.
	bool has_stale;
	uint32_t stale_slot; // Or ALL_SLOTS.
};

// The table has been validated, and the profile has the five events.
void heap_tally_add_to_profile(const struct heap_table *table, struct heap_choice choice,
			       struct stack_tally *stacks);

// Logs what makes the figures of a process that has ended incomplete.
void heap_tally_warn(const struct heap_table *table, const struct client *client);
