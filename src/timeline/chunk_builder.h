// Turns one track's events into chunks. Times must not go back, and exits must be of open calls.
#pragma once

#include "timeline/chunk.h"

struct chunk_builder {
	struct track_state state;
	struct chunk_header header;
	struct bytes open_calls, operations, times;
	size_t room; // How many more plain events the streams have room for.
};

void builder_init(struct chunk_builder *builder, uint32_t track, uint64_t start);
void builder_resume(struct chunk_builder *builder, uint32_t track, const struct track_state *state);
void builder_free(struct chunk_builder *builder);

void builder_grow(struct chunk_builder *builder);

static inline void builder_put(struct chunk_builder *builder, uint32_t operation, uint64_t time)
{
	if (!builder->room)
		builder_grow(builder);
	builder->room--;
	struct bytes *operations = &builder->operations, *times = &builder->times;
	uint64_t step = time - builder->state.time;
	builder->state.time = time;
	operations->count =
		put_number(operations->items + operations->count, operation) - operations->items;
	times->count = put_number(times->items + times->count, step) - times->items;
}

static inline void builder_enter(struct chunk_builder *builder, uint32_t function, uint64_t time)
{
	builder_put(builder, function + FUNCTION_BIAS, time);
	state_enter(&builder->state, function);
	builder->header.greatest_depth =
		MAX(builder->header.greatest_depth, builder->state.calls.count);
}

static inline void builder_exit(struct chunk_builder *builder, uint64_t time)
{
	builder_put(builder, OPERATION_EXIT, time);
	builder->state.calls.count--;
	builder->header.least_depth = MIN(builder->header.least_depth, builder->state.calls.count);
}

void builder_add(struct chunk_builder *builder, const struct trace_event *event);

// The bytes that the events since the last chunk take.
static inline size_t builder_size(const struct chunk_builder *builder)
{
	return builder->operations.count + builder->times.count;
}

// Gives those events as a chunk that lasts until `end`, and starts the next.
struct bytes builder_take(struct chunk_builder *builder, uint64_t end);
