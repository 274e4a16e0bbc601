// Passes on one track's events, without the calls that are too short. An entry is held back until
// its call has proved long enough.
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "timeline/event.h"

struct min_time_filter {
	uint64_t min_time;
	event_visitor *pass;
	void *context;
	// It starts with an entry, and owns the texts and arguments.
	ARRAY_OF(struct trace_event) held;
	uint32_t held_entries;
};

void min_time_filter_free(struct min_time_filter *filter);
struct error *min_time_filter_add(struct min_time_filter *filter, const struct trace_event *event);

// Passes on the entries of calls that are long enough by now.
struct error *min_time_filter_release(struct min_time_filter *filter, uint64_t now);
