// The part of one or more traces that goes into a file for another timeline viewer.
//
// Such viewers load a file whole, so the shortest calls are left out until the rest fits. Several
// traces are laid side by side by the wall clock, and their functions are numbered together.
#pragma once

#include "profile/filter.h"
#include "timeline/timeline.h"
#include "timeline/values.h"

struct excerpt_options {
	struct window window; // In each trace's own time.
	uint64_t min_time;
	uint64_t most_calls;  // 0 for no limit.
	struct filter filter; // Borrowed. A hidden call's callees stay; parts are not looked at.
};

struct excerpt_function {
	const struct trace_function *function;
	const struct trace_module *module; // Or NULL.
	bool is_focused, is_hidden;
};

struct excerpt_track {
	const struct timeline *timeline;
	const struct trace_track *track;
	uint32_t index, first_function;
	uint32_t tid;	// The thread's; a fiber has one that no thread can have.
	char *name;	// Printable.
	uint64_t shift; // From the trace's time to the excerpt's.
};

struct excerpt {
	struct excerpt_options options;
	ARRAY_OF(struct excerpt_function) functions;
	ARRAY_OF(struct excerpt_track) tracks; // Those that touch the window.
	uint64_t epoch_start, monotonic_start; // Of time 0.
	uint64_t wanted_calls, given_calls;    // Before `min_time` applies, and by walks so far.
};

// The timelines must outlive it. The caller frees it, also after an error.
struct error *excerpt_make(struct timeline *const *timelines, size_t count,
			   struct excerpt_options options, struct excerpt *out);
void excerpt_free(struct excerpt *excerpt);

// Balanced events, with the excerpt's times and function numbers.
struct error *excerpt_walk(struct excerpt *excerpt, const struct excerpt_track *track,
			   event_visitor *visit, void *context);

// The arguments of an entry, or the results of an exit.
struct value_cursor excerpt_values(const struct excerpt_track *track,
				   const struct trace_event *event);

// Why a call's end is not its return, in a word; or NULL.
const char *excerpt_ending(const struct trace_event *exit);

// After the walks: says how many calls were left out for being short, if any were.
void excerpt_report(const struct excerpt *excerpt);
