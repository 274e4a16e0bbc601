// Where finished chunks go: into the file, or under --flight into their thread's history, of which
// a snapshot saves what is left.
#pragma once

#include "timeline/writer.h"
#include "trace/config.h"

// A queue of chunks, the oldest first.
struct history {
	struct kept_chunk *oldest, *newest;
	uint64_t size;
	uint32_t users;
};

struct archive {
	const struct trace_config *config;
	struct trace_writer writer;
	struct error *failure; // The first; nothing is written after it.
	bool is_discarding;

	ARRAY_OF(struct history *) histories;
	size_t most_histories;
	struct history departed; // Of threads that have ended: as much as ever lived at once.
	struct history saved;	 // On the way into the file.
	uint64_t limited_snapshots, refused_snapshots, slowest_trigger;
};

size_t archive_chunk_size(const struct archive *archive);

// A history lasts until its last user has released it.
struct history *archive_new_history(struct archive *archive);
void archive_release_history(struct archive *archive, struct history *history);

void archive_add(struct archive *archive, struct history *history, struct bytes chunk); // Takes it.
void archive_end_track(struct archive *archive, uint32_t track);

// Counts a snapshot that the program wants, for a call of that duration or 0. Returns whether it
// may have it.
bool archive_claim_snapshot(struct archive *archive, uint64_t duration);
void archive_snapshot(struct archive *archive, struct trace_snapshot snapshot); // Takes its reason.
void archive_forget(struct archive *archive);

// Writes so many of the chunks that snapshots have saved. Returns whether any are left.
bool archive_write(struct archive *archive, size_t most_chunks);
