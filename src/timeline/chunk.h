// A chunk: some thousands of one track's events, with the calls that were open before them, so
// that it decodes alone. The next chunk of the track starts at the time and depth where it ends.
//
// What happened and when it did are kept in two streams, which pack far better than their mixture.
#pragma once

#include "timeline/bytes.h"
#include "timeline/event.h"

// In the stream of operations. Any other number enters a function.
enum {
	OPERATION_EXIT,
	OPERATION_EXTENDED, // A part follows, whose kind is that of the event.
	FUNCTION_BIAS = OPERATION_EXTENDED,
};

struct chunk_header {
	uint32_t track;
	uint64_t start, end;
	uint32_t start_depth, end_depth, least_depth, greatest_depth;
};

struct open_call {
	uint32_t function, flags;
	uint64_t start;
	uint64_t origin;	  // Its start, on a clock that stands still during overhead.
	const uint8_t *arguments; // A builder owns them; a cursor has them in its chunk.
};

// Where a track is, as of its last event.
struct track_state {
	uint64_t time, overhead;
	ARRAY_OF(struct open_call) calls;
};

// An entry or an exit of the open call at that depth. The time is not before the state's.
static inline struct trace_event event_of_call(const struct track_state *state,
					       enum trace_event_kind kind, uint32_t depth,
					       uint64_t time)
{
	const struct open_call *call = &state->calls.items[depth];
	return (struct trace_event){ .kind = kind,
				     .flags = call->flags,
				     .function = call->function,
				     .depth = depth,
				     .time = time,
				     .start = call->start,
				     .duration = time - state->overhead - call->origin,
				     .arguments = call->arguments };
}

void state_apply(struct track_state *state, const struct trace_event *event);

// Any event but a plain entry or exit, as a part.
void event_encode(const struct trace_event *event, struct bytes *out);
bool event_decode(struct byte_reader *reader, const struct track_state *state,
		  uint32_t function_count, struct trace_event *out);
