// An account: what the collector has counted for one client, and has yet to write.
#pragma once

#include "count/config.h"
#include "count/saved_code.h"
#include "launch/client.h"

struct ended_thread {
	unsigned number;
	struct profile *profile;
};

// A part that was written for an exec, which may yet fail.
struct provisional_part {
	char *path;
	struct profile *profile; // NULL if the file could not be written.
};

struct account {
	struct client *client;
	const struct count_config *config;
	int output_fd; // Stands in for the profile's file; or -1.

	// The costs from before the last flush of the code cache: one for the process, or with
	// separate threads one for each slot. NULL where there are none.
	ARRAY_OF(struct profile *) absorbed;
	// Where a dump is of all threads, those that have ended wait here for the next one.
	ARRAY_OF(struct ended_thread) ended_threads;
	ARRAY_OF(struct provisional_part) provisional_parts;

	uint32_t taken_slot; // While the session is clearing: whose counts. May be ALL_SLOTS.
	bool is_flushing;    // It is clearing for a flush, which leaves the heap's counts.

	// For the next part's header: the program's own lines, and the ids of new children.
	word_list descriptions;
	ARRAY_OF(int) new_children;

	struct saved_code saved_code;

	struct profile *totals;		 // Of its parts so far, as one cost.
	uint64_t blocks, blocks_written; // Basic blocks: counted so far, and up to the last part.
	bool has_warned_of_values, has_warned_of_stacks;
	bool is_spoiled; // Costs were lost, and the user was told.
};

struct account account_open(struct client *client, const struct count_config *config,
			    int output_fd);
void account_close(struct account *account);

void account_drop_ended_threads(struct account *account);
void account_drop_provisional_parts(struct account *account);
