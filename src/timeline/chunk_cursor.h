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

bool cursor_next_extended(struct chunk_cursor *cursor, struct trace_event *out);

// Gives the next event, unless there is none up to that time.
static inline __attribute__((always_inline)) bool
cursor_next(struct chunk_cursor *cursor, uint64_t until, struct trace_event *out)
{
	struct track_state *state = &cursor->state;
	while (cursor->operations.at < cursor->operations.end) {
		struct byte_reader times = cursor->times;
		uint64_t step = read_number(&times), time = state->time + step;
		if (!reader_require(&cursor->operations,
				    !times.failed && step <= cursor->header.end - state->time) ||
		    time > until)
			return false;
		cursor->times.at = times.at;
		state->time = time;
		uint64_t operation = read_number(&cursor->operations);
		if (operation == OPERATION_EXIT) {
			if (!reader_require(&cursor->operations, state->calls.count > 0))
				return false;
			*out = event_of_call(state, TRACE_EXIT, --state->calls.count, time);
			return true;
		}
		if (operation != OPERATION_EXTENDED) {
			if (!reader_require(&cursor->operations,
					    operation - FUNCTION_BIAS < cursor->function_count))
				return false;
			state_enter(state, operation - FUNCTION_BIAS);
			*out = event_of_call(state, TRACE_ENTER, state->calls.count - 1, time);
			return true;
		}
		struct trace_event extended; // Apart, so that `out` can stay in registers.
		if (cursor_next_extended(cursor, &extended)) {
			*out = extended;
			return true;
		}
	}
	return false;
}

// Passes the events before that time. Returns whether it falls inside a pause, and gives the rest.
bool cursor_seek(struct chunk_cursor *cursor, uint64_t time, struct trace_event *pause);
