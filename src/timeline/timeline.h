// Reads a trace file; docs/trace-format.md describes it.
//
// Opening reads the catalog alone. But for the walk, a query reads a few nodes of the index and the
// chunks at its window's edges, so its time hardly depends on the length of the trace. Threads may
// share a timeline. Tracks and functions that a caller names must be in the catalog.
#pragma once

#include "base/error.h"
#include "timeline/catalog.h"
#include "timeline/outline.h"
#include "timeline/summary.h"

#define ALL_TRACKS UINT32_MAX
#define TIMELINE_MAGIC_SIZE 8

struct timeline;

// Whether a file that starts with these bytes is a trace.
bool timeline_has_magic(const void *bytes, size_t size);

// A file that is cut off or damaged gives what is left of it, with a note in the catalog. It has to
// be read whole for that.
struct error *timeline_open(const char *path, struct timeline **out);
// The descriptor is of a regular file, and stays the caller's. The name is for messages.
struct error *timeline_open_descriptor(int fd, const char *name, struct timeline **out);
void timeline_close(struct timeline *timeline);	 // Accepts NULL.
void close_timeline(struct timeline **timeline); // For CLEANUP.

const struct catalog *timeline_catalog(const struct timeline *timeline);
uint64_t timeline_end(const struct timeline *timeline); // The time of the last event.

// Gives one track's events in order. Entries and exits are balanced: calls that are open at an
// edge of the window get an event there. Calls with a duration under `min_time` are left out, and
// so are pauses. An error from `visit` ends the walk.
struct error *timeline_walk(const struct timeline *timeline, uint32_t track, struct window window,
			    uint64_t min_time, event_visitor *visit, void *context);

// Adds one track, or ALL_TRACKS, to the summary.
struct error *timeline_sum(const struct timeline *timeline, uint32_t track, struct window window,
			   struct summary *summary);

// Whatever touches the window, with its real start and end, merged to `columns` columns. The work
// grows with the columns: give one for every three or four pixels. The caller frees the outline,
// also after an error. A walk gives the text of a mark.
struct error *timeline_outline(const struct timeline *timeline, uint32_t track,
			       struct window window, uint32_t columns, struct outline *out);

// Of a histogram of durations. It holds both of its ends.
struct wanted_buckets {
	uint32_t first, last;
};

// Visits a function's calls that touch the window and whose durations are in those buckets, until
// the visitor returns false. `track` may be ALL_TRACKS.
typedef bool call_visitor(void *context, const struct timed_call *call);
struct error *timeline_visit_calls(const struct timeline *timeline, uint32_t track,
				   struct window window, uint32_t function,
				   struct wanted_buckets buckets, call_visitor *visit,
				   void *context);

// Gives the first such call. If there is none, out->function is 0.
struct error *timeline_find_call(const struct timeline *timeline, uint32_t track,
				 struct window window, uint32_t function, uint32_t bucket,
				 struct timed_call *out);

// Gives the call's arguments and then its results, as one list of values.h. The caller frees it.
struct error *timeline_values_of(const struct timeline *timeline, const struct timed_call *call,
				 struct bytes *out);
