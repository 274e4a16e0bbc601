#include "timeline/chunk_cursor.h"

bool chunk_read_header(struct byte_reader *reader, struct chunk_header *out)
{
	out->track = read_below(reader, UINT32_MAX);
	out->start = read_below(reader, TIME_LIMIT);
	out->end = out->start + read_below(reader, TIME_LIMIT - out->start);
	out->start_depth = read_count(reader);
	out->end_depth = read_count(reader);
	out->least_depth = read_count(reader);
	out->greatest_depth = read_count(reader);
	return !reader->failed;
}

void cursor_open(struct chunk_cursor *cursor, const struct bytes *chunk, uint32_t function_count)
{
	struct byte_reader reader = reader_of(chunk);
	chunk_read_header(&reader, &cursor->header);
	struct byte_reader open_calls = read_sized(&reader);
	cursor->operations = read_sized(&reader);
	cursor->times = read_sized(&reader);
	cursor->function_count = function_count;

	struct track_state *state = &cursor->state;
	state->time = cursor->header.start;
	state->overhead = state->calls.count = 0;
	struct trace_event entry;
	while (open_calls.at < open_calls.end &&
	       event_decode(&open_calls, state, function_count, &entry) &&
	       entry.kind == TRACE_ENTER)
		state_apply(state, &entry);
	reader_require(&cursor->operations,
		       !reader.failed && state->calls.count == cursor->header.start_depth);
}

void cursor_free(struct chunk_cursor *cursor)
{
	free(cursor->state.calls.items);
}

bool cursor_failed(const struct chunk_cursor *cursor)
{
	return cursor->operations.failed || (cursor->operations.at == cursor->operations.end &&
					     cursor->state.calls.count != cursor->header.end_depth);
}

static bool next_extended(struct chunk_cursor *cursor, struct trace_event *out)
{
	if (!event_decode(&cursor->operations, &cursor->state, cursor->function_count, out) ||
	    !reader_require(&cursor->operations,
			    out->kind != TRACE_PAUSE ||
				    out->duration <= cursor->header.end - out->time))
		return false;
	state_apply(&cursor->state, out);
	return true;
}

bool cursor_next(struct chunk_cursor *cursor, uint64_t until, struct trace_event *out)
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
			*out = (struct trace_event){
				TRACE_ENTER,	    0,	  operation - FUNCTION_BIAS,
				state->calls.count, time, time
			};
			state_apply(state, out);
			return true;
		}
		if (next_extended(cursor, out))
			return true;
	}
	return false;
}

bool cursor_seek(struct chunk_cursor *cursor, uint64_t time, struct trace_event *pause)
{
	if (time <= cursor->header.start)
		return false;
	while (cursor_next(cursor, time - 1, pause)) {
		if (cursor->state.time <= time)
			continue;
		pause->time = time;
		pause->duration = cursor->state.time - time;
		pause->flags |= CALL_CLIPPED;
		return true;
	}
	return false;
}
