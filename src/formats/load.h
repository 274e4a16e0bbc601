// Reads profiles and traces of any format, which it tells by content, and adds them up.
#pragma once

#include "formats/reader.h"
#include "formats/split_trace.h"

struct load_options {
	struct detail detail;
	const char *event; // Computed if a file defines it by a formula; or NULL.

	bool offers_all; // The events that everycall derives are there, though none is asked for.

	// For traces.
	const struct window *window;	   // Or NULL.
	const struct trace_splits *splits; // Or NULL.
	bool subtract_hooks;
	// If set, it takes a trace that is the only file, still open.
	struct timeline **kept_timeline;

	// For a gate.
	text_list more_events;	// Computed as `event` is.
	bool keeps_empty_files; // Each is a part with no cost.
};

// A directory stands for the files in it. The profile is normalized, has at least one event and one
// part, and has stacks only if all the files had them.
struct error *load_profile(const char *const *paths, size_t count,
			   const struct load_options *options, struct profile **out);

// `purpose`, such as "--slowest", is for the error if the file is no trace.
struct error *load_trace(const char *path, const char *purpose, const struct trace_splits *splits,
			 struct timeline **out);

// The index of the event with that name, or with NULL of the first.
struct error *load_choose_event(const struct profile *profile, const char *name, size_t *event);
