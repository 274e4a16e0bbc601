// A sink takes the counts of every process of a run, in place of their Callgrind files, and makes
// one file of them. Its functions are called in the collector, one at a time.
#pragma once

#include "count/tally.h"
#include "launch/client.h"

// What one process has counted since its start, or since it last gave a batch.
struct count_batch {
	const struct session *session;
	const struct tally *tally;
	const bool *is_wanted; // For each of the session's objects.
	int sign;	       // 1; or -1 to take back what was given for an exec that failed.
};

struct count_sink {
	// Called before the program runs.
	struct error *(*start)(struct count_sink *sink);

	// A process with no image that is wanted gives no batches.
	bool (*wants)(struct count_sink *sink, const struct image *image);

	// Gets ready for code that ran at the address. Returns false to be asked again later.
	bool (*prepare)(struct count_sink *sink, const struct image *image, uint64_t address);

	void (*add)(struct count_sink *sink, const struct count_batch *batch);

	// Writes all that was added so far: when the first process ends, and after each later one
	// that brings more. `output_fd` stands in for the file's name; or it is -1.
	struct error *(*write)(struct count_sink *sink, int output_fd, bool others_live);
};

struct error *sink_start(struct count_sink *sink);

// For the threads that serve sessions.

bool sink_prepare(struct count_sink *sink, const struct image *image, uint64_t address);

// Each logs its errors, and returns whether all went well.
bool sink_add(struct count_sink *sink, const struct slot_set *threads, const image_list *images,
	      int sign);
void sink_spoil(void); // Counts were lost, so nothing is written.
bool sink_end_first_process(struct count_sink *sink, int output_fd, bool others_live);
bool sink_end_other_process(struct count_sink *sink, int output_fd);
