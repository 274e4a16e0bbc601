// Turns a session's counters into profiles, and writes them.
#pragma once

#include "launch/plan.h"
#include "launch/process.h"
#include "launch/shared_session.h"

// One program in one process, as the collector serves it.
struct client {
	const struct count_config *config;
	int output_fd; // Stands in for the first process's file; or -1.
	struct process *process;
	struct shared_session shared;
	image_list images;

	// The costs from before the last flush of the code cache: one for the process, or with
	// separate threads one for each slot. NULL where there are none.
	ARRAY_OF(struct profile *) absorbed;
	struct profile *totals;		 // Of its parts so far, as one cost.
	uint64_t blocks, blocks_written; // Basic blocks: counted so far, and up to the last part.
	bool has_warned_of_values;
	bool is_spoiled; // Costs were lost, and the user was told.
};

struct dump_request {
	const char *trigger;
	const char *ending; // NULL if the program goes on.
	bool numbered, killed;
	bool apart; // In a file of its own even with combined dumps, so that it can be taken back.
};

// Each logs its own errors, and returns whether all went well. A sink gets the counts instead.
bool dump_absorb(struct client *client);
bool dump_thread(struct client *client, uint32_t slot);
// Writes a part for the slot or for ALL_SLOTS, unless the cause is DUMP_NOTHING, and forgets its
// costs.
bool dump_and_zero(struct client *client, enum dump_cause cause, uint32_t slot, uint32_t scope);
bool dump_process(struct client *client, const struct dump_request *request, word_list *files);
bool dump_to_sink(const struct client *client, bool killed, int sign);

// The cost since the last flush. The threads are stopped.
uint64_t dump_recent_cost(const struct client *client);
