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

// For a caller that puts entries and exits with no flags at the ends of the streams itself. It
// commits the new ends and how the depth varied, and then opens the calls above the least depth.
void builder_reserve(struct chunk_builder *builder, size_t event_count);
void builder_commit(struct chunk_builder *builder, const uint8_t *operations, const uint8_t *times,
		    uint32_t least_depth, uint32_t greatest_depth);
void builder_open_call(struct chunk_builder *builder, struct open_call call); // Copies arguments.

// For that caller too: begins the part that takes the place of an operation if the event has
// values. Their list follows, and then bytes_end_sized().
static inline size_t builder_begin_values(struct chunk_builder *builder, uint32_t operation)
{
	struct bytes *out = &builder->operations;
	bytes_add_number(out, OPERATION_EXTENDED);
	size_t part = bytes_begin_part(out, operation == OPERATION_EXIT ? TRACE_EXIT : TRACE_ENTER);
	if (operation == OPERATION_EXIT)
		bytes_add_number(out, 0);
	else
		BYTES_ADD_NUMBERS(out, operation - FUNCTION_BIAS, 0, 0, 0);
	return part;
}

// The bytes that the events since the last chunk take.
static inline size_t builder_size(const struct chunk_builder *builder)
{
	return builder->operations.count + builder->times.count;
}

// Gives those events as a chunk that lasts until `end`, and starts the next.
struct bytes builder_take(struct chunk_builder *builder, uint64_t end);
