#include "timeline/chunk.h"

#include "timeline/values.h"

void state_apply(struct track_state *state, const struct trace_event *event)
{
	state->time = event->time;
	if (event->kind == TRACE_ENTER) {
		ARRAY_ADD(state->calls,
			  { event->function, event->flags, event->start,
			    event->time - state->overhead - event->duration, event->arguments });
	} else if (event->kind == TRACE_EXIT) {
		state->calls.count--;
	} else if (event->kind == TRACE_PAUSE) {
		state->time += event->duration;
		state->overhead += pause_is_overhead(event->pause) ? event->duration : 0;
	}
}

void event_encode(const struct trace_event *event, struct bytes *out)
{
	size_t part = bytes_begin_part(out, event->kind);
	if (event->kind == TRACE_ENTER) {
		uint64_t age = event->time - event->start;
		BYTES_ADD_NUMBERS(out, event->function, event->flags, age, age - event->duration);
		bytes_add(out, event->arguments, values_size(event->arguments));
	} else if (event->kind == TRACE_EXIT) {
		bytes_add_number(out, event->flags);
		bytes_add(out, event->results, values_size(event->results));
	} else if (event->kind == TRACE_MARK) {
		bytes_add_text(out, event->text);
	} else {
		BYTES_ADD_NUMBERS(out, event->pause, event->duration);
	}
	bytes_end_sized(out, part);
}

// The event's time is the state's. A kind that is not known gives false, but is no failure.
bool event_decode(struct byte_reader *reader, const struct track_state *state,
		  uint32_t function_count, struct trace_event *out)
{
	uint64_t kind = read_number(reader), time = state->time, depth = state->calls.count;
	struct byte_reader part = read_sized(reader);
	*out = (struct trace_event){ .kind = kind, .depth = depth, .time = time, .start = time };
	bool is_known = true;
	if (kind == TRACE_ENTER) {
		out->function = read_below(&part, function_count);
		out->flags = read_number(&part);
		uint64_t age = read_below(&part, time + 1);
		out->start = time - age;
		out->duration = age - read_below(&part, age + 1);
		out->arguments = values_decode(&part);
		reader_require(&part, out->function != 0);
	} else if (kind == TRACE_EXIT) {
		if (reader_require(&part, depth > 0))
			*out = event_of_call(state, TRACE_EXIT, depth - 1, time);
		out->flags |= read_number(&part);
		out->results = values_decode(&part);
	} else if (kind == TRACE_MARK) {
		out->text = read_text(&part);
	} else if (kind == TRACE_PAUSE) {
		out->pause = read_below(&part, PAUSE_KINDS);
		out->duration = read_number(&part);
	} else {
		is_known = false;
	}
	return reader_require(reader, !part.failed) && is_known;
}
