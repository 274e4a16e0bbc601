// One stack's open calls. A lane takes entries and exits as the hooks saw them, repairs their
// nesting from stack addresses, and builds its track's chunks.
//
// The stack grows down, so a call is over once a later event has a higher stack address.
#pragma once

#include "timeline/chunk_builder.h"
#include "timeline/min_time_filter.h"
#include "trace/archive.h"
#include "trace/sites.h"

// Within one machine frame, the stack pointer may be this much higher at a later call.
#define STACK_SLACK 128

#define MOST_SEARCHED_FRAMES 256

enum frame_kind {
	// These have a return address of their own, which lies at their stack address.
	FRAME_CALL,
	FRAME_PART,
	// These live in the machine frame of some function, and go with it.
	FRAME_TAIL,
	FRAME_INLINED,
	FRAME_SCOPED_BLOCK,
	// A block of everycall_begin(), which may outlive that.
	FRAME_BLOCK,
	FRAME_ENDED_BLOCK, // It ends when the calls inside it have.
};

struct lane_frame {
	uint64_t stack_address; // Never above that of the frame before it.
	struct open_call call;	// Its function is 0 if it is not recorded. It keeps no arguments.
	enum frame_kind kind;
	uint32_t site;
	bool is_ordinary;		 // Its end is an exit with no flags, and nothing more.
	const struct raw_event *records; // Of its arguments, during the burst that it began in.
};

typedef ARRAY_OF(struct lane_frame) frame_list;

struct lane;

// What all lanes share.
struct lane_context {
	struct sites sites;
	struct archive archive;
	// Hears of each call that has ended, if it is set.
	void (*watch)(struct lane_context *context, struct lane *lane,
		      const struct trace_event *exit);
};

struct lane {
	struct lane_context *context;
	uint64_t time, overhead;
	frame_list frames;
	size_t chunk_size;
	struct chunk_builder builder;
	struct min_time_filter filter;
	struct history *history;
	uint32_t track;
	// For the calls that the next exit ends.
	ARRAY_OF(struct pending_results {
		size_t frame;
		struct bytes list;
	}) results;
	struct traced_thread *runner; // NULL while the stack is suspended.
};

// Takes the track's texts.
struct lane *lane_new(struct lane_context *context, struct history *history,
		      struct trace_track track, uint64_t time);
void lane_end(struct lane *lane); // Frees it.

// Everything below happens at the lane's time.
static inline void lane_advance(struct lane *lane, uint64_t time)
{
	lane->time = MAX(lane->time, time);
}

// The arguments are a list of timeline/values.h, or NULL.
void lane_enter(struct lane *lane, uint32_t site, uint64_t stack_address, const uint8_t *arguments);

// Returns where that group of results goes, for a call which an exit at the stack address is about
// to end; or NULL if there is no such call that still lacks them.
struct bytes *lane_add_results(struct lane *lane, const struct value_group *group,
			       uint64_t stack_address);

void lane_exit(struct lane *lane, const struct site_meaning *meaning, uint64_t stack_address);
void lane_begin_block(struct lane *lane, enum frame_kind kind, uint32_t function,
		      uint64_t stack_address);
void lane_end_block(struct lane *lane, enum frame_kind kind, uint64_t stack_address);
void lane_mark(struct lane *lane, const char *text, uint64_t stack_address);
void lane_pause(struct lane *lane, enum pause_kind kind, uint64_t until);

void lane_inherit(struct lane *lane, const frame_list *frames);
void lane_abandon_calls(struct lane *lane);
void lane_remove_function(struct lane *lane, uint32_t function);

// Hands what there is to the archive, as a chunk.
void lane_cut(struct lane *lane);

static inline void lane_cut_if_full(struct lane *lane)
{
	// Each chunk repeats the open calls, which must not outweigh its events.
	if (builder_size(&lane->builder) >= MAX(lane->chunk_size, lane->builder.open_calls.count))
		lane_cut(lane);
}
