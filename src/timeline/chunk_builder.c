#include "timeline/chunk_builder.h"

#include "timeline/values.h"

static void start_chunk(struct chunk_builder *builder, uint32_t track)
{
	const struct track_state *state = &builder->state;
	uint32_t depth = state->calls.count;
	builder->header = (struct chunk_header){ .track = track,
						 .start = state->time,
						 .start_depth = depth,
						 .least_depth = depth,
						 .greatest_depth = depth };
	builder->open_calls.count = builder->operations.count = builder->times.count = 0;
	for (uint32_t i = 0; i < depth; i++) {
		struct trace_event entry = event_of_call(state, TRACE_ENTER, i, state->time);
		event_encode(&entry, &builder->open_calls);
	}
}

void builder_init(struct chunk_builder *builder, uint32_t track, uint64_t start)
{
	builder_resume(builder, track, &(struct track_state){ .time = start });
}

void builder_open_call(struct chunk_builder *builder, struct open_call call)
{
	call.arguments = values_copy(call.arguments);
	ARRAY_ADD(builder->state.calls, call);
}

static void close_calls(struct track_state *state, size_t depth)
{
	while (state->calls.count > depth)
		free((void *)state->calls.items[--state->calls.count].arguments);
}

void builder_resume(struct chunk_builder *builder, uint32_t track, const struct track_state *state)
{
	*builder = (struct chunk_builder){ .state = { state->time, state->overhead } };
	ARRAY_FOR_EACH(call, state->calls)
		builder_open_call(builder, *call);
	start_chunk(builder, track);
}

void builder_free(struct chunk_builder *builder)
{
	close_calls(&builder->state, 0);
	free(builder->state.calls.items);
	bytes_free(&builder->open_calls);
	bytes_free(&builder->operations);
	bytes_free(&builder->times);
}

static void note_depths(struct chunk_header *header, uint32_t least, uint32_t greatest)
{
	header->least_depth = MIN(header->least_depth, least);
	header->greatest_depth = MAX(header->greatest_depth, greatest);
}

void builder_add(struct chunk_builder *builder, const struct trace_event *event)
{
	bytes_add_number(&builder->times, event->time - builder->state.time);
	if (event->kind == TRACE_ENTER && !event->flags && event->start == event->time &&
	    !event->arguments) {
		bytes_add_number(&builder->operations, event->function + FUNCTION_BIAS);
	} else if (event->kind == TRACE_EXIT && !event->flags && !event->results) {
		bytes_add_number(&builder->operations, OPERATION_EXIT);
	} else {
		bytes_add_number(&builder->operations, OPERATION_EXTENDED);
		event_encode(event, &builder->operations);
	}
	struct track_state *state = &builder->state;
	if (event->kind == TRACE_EXIT)
		free((void *)state->calls.items[state->calls.count - 1].arguments);
	state_apply(state, event);
	if (event->kind == TRACE_ENTER)
		state->calls.items[state->calls.count - 1].arguments =
			values_copy(event->arguments);
	note_depths(&builder->header, builder->state.calls.count, builder->state.calls.count);
}

void builder_reserve(struct chunk_builder *builder, size_t event_count)
{
	bytes_reserve(&builder->operations, event_count * MOST_NUMBER_SIZE);
	bytes_reserve(&builder->times, event_count * MOST_NUMBER_SIZE);
}

void builder_commit(struct chunk_builder *builder, const uint8_t *operations, const uint8_t *times,
		    uint32_t least_depth, uint32_t greatest_depth)
{
	builder->operations.count = operations - builder->operations.items;
	builder->times.count = times - builder->times.items;
	close_calls(&builder->state, least_depth);
	note_depths(&builder->header, least_depth, greatest_depth);
}

struct bytes builder_take(struct chunk_builder *builder, uint64_t end)
{
	const struct chunk_header *header = &builder->header;
	struct bytes chunk = { 0 };
	builder->state.time = MAX(builder->state.time, end);
	bytes_reserve(&chunk,
		      10 * MOST_NUMBER_SIZE + builder->open_calls.count + builder_size(builder));
	BYTES_ADD_NUMBERS(&chunk, header->track, header->start, builder->state.time - header->start,
			  header->start_depth, builder->state.calls.count, header->least_depth,
			  header->greatest_depth);
	const struct bytes *streams[] = { &builder->open_calls, &builder->operations,
					  &builder->times };
	for (size_t i = 0; i < COUNT_OF(streams); i++) {
		bytes_add_number(&chunk, streams[i]->count);
		bytes_add(&chunk, streams[i]->items, streams[i]->count);
	}
	start_chunk(builder, header->track);
	return chunk;
}
