// What a trace is made of. Every time is in nanoseconds since the trace began.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The numbers of these enumerations are stored in files.

// A stretch in which a stack did not run. It lies inside the innermost open call.
enum pause_kind {
	// Part of the call's cost and of its duration.
	PAUSE_BLOCKED,	 // The thread slept, or waited for a lock or a device.
	PAUSE_PREEMPTED, // It could have run, but had no processor.
	// Part of its duration only.
	PAUSE_SUSPENDED, // The thread ran on another stack.
	PAUSE_UNSAVED,	 // Between two snapshots, or in a damaged part of the file.
	// Part of neither: everycall's own doing.
	PAUSE_RECORDER,	   // It waited for the collector, or set something up.
	PAUSE_TRANSLATING, // It translated code.
	PAUSE_DROPPED,	   // It dropped events.
	PAUSE_KINDS,
};

static inline bool pause_is_cost(enum pause_kind kind)
{
	return kind <= PAUSE_PREEMPTED;
}

static inline bool pause_is_overhead(enum pause_kind kind)
{
	return kind >= PAUSE_RECORDER;
}

// In a word or two, such as "blocked".
const char *pause_name(enum pause_kind kind);

enum call_flags {
	CALL_UNWOUND = 1,    // No exit was seen, as after longjmp: it may have ended earlier.
	CALL_UNFINISHED = 2, // Still open when its thread, its process or the recording ended.
	CALL_UNCOUNTED = 4,  // Counted elsewhere, as the open calls of a forked child are.
	CALL_UNTIMED = 8,    // Its duration is not one of its function's.
	CALL_CLIPPED = 16,   // The event is at the window's edge; the real one lies outside.
};

enum trace_event_kind {
	TRACE_ENTER,
	TRACE_EXIT,
	TRACE_MARK,
	TRACE_PAUSE,
};

struct trace_event {
	enum trace_event_kind kind;
	uint32_t flags;
	uint32_t function; // Of an entry or an exit.
	uint32_t depth;	   // Of the call, from 0; for a mark or a pause, how many calls are open.
	uint64_t time;
	uint64_t start;	   // When the call began, which may be before `time` in an entry too.
	uint64_t duration; // Since `start`, less overhead; for a pause, its length from `time`.
	enum pause_kind pause;
	const char *text; // Of a mark; it lives as long as the event.

	// Lists of values.h, which live as long too. An exit that is read from a file has both.
	const uint8_t *arguments, *results;
};

// Holds both of its ends.
struct window {
	uint64_t from, to;
};

#define WHOLE_TRACE ((struct window){ 0, UINT64_MAX })

// Times are below this, so that the sum of a few does not overflow.
#define TIME_LIMIT (1ul << 62)

// One call, wherever it is.
struct timed_call {
	uint32_t track, function, depth, flags;
	uint64_t start, end;
	uint64_t duration; // Less overhead.
};

static inline struct timed_call call_of_exit(const struct trace_event *exit, uint32_t track)
{
	return (struct timed_call){ track,	 exit->function, exit->depth,	exit->flags,
				    exit->start, exit->time,	 exit->duration };
}

// An error ends whatever gives the events.
typedef struct error *event_visitor(void *context, const struct trace_event *event);
