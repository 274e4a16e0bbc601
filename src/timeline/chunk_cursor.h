// Reads a chunk's events. Whatever the bytes are, times do not go back, exits are of open calls and
// functions are in the catalog; or else the cursor fails.
#pragma once

#include "timeline/chunk.h"

// A zeroed one can be opened, and so can one that was used.
struct chunk_cursor {
	struct chunk_header header;
	struct track_state state;
	struct byte_reader operations, times;
	uint32_t function_count;
};

bool chunk_read_header(struct byte_reader *reader, struct chunk_header *out);

// The bytes must outlive its use.
void cursor_open(struct chunk_cursor *cursor, const struct bytes *chunk, uint32_t function_count);
void cursor_free(struct chunk_cursor *cursor);
bool cursor_failed(const struct chunk_cursor *cursor);

// Gives the next event, unless there is none up to that time.
bool cursor_next(struct chunk_cursor *cursor, uint64_t until, struct trace_event *out);

// Passes the events before that time. Returns whether it falls inside a pause, and gives the rest.
bool cursor_seek(struct chunk_cursor *cursor, uint64_t time, struct trace_event *pause);
