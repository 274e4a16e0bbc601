// Turns one track's events into chunks. Times must not go back, and exits must be of open calls.
#pragma once

#include "timeline/chunk.h"

struct chunk_builder {
	struct track_state state;
	struct chunk_header header;
	struct bytes open_calls, operations, times;
};

void builder_init(struct chunk_builder *builder, uint32_t track, uint64_t start);
void builder_resume(struct chunk_builder *builder, uint32_t track, const struct track_state *state);
void builder_free(struct chunk_builder *builder);

void builder_add(struct chunk_builder *builder, const struct trace_event *event);

// For a caller that puts plain entries and exits at the ends of the streams itself. It commits the
// new ends and how the depth varied, and then adds the calls above the least depth to the state.
// None of the calls that it ends may have arguments.
void builder_reserve(struct chunk_builder *builder, size_t event_count);
void builder_commit(struct chunk_builder *builder, const uint8_t *operations, const uint8_t *times,
		    uint32_t least_depth, uint32_t greatest_depth);

// The bytes that the events since the last chunk take.
static inline size_t builder_size(const struct chunk_builder *builder)
{
	return builder->operations.count + builder->times.count;
}

// Gives those events as a chunk that lasts until `end`, and starts the next.
struct bytes builder_take(struct chunk_builder *builder, uint64_t end);
