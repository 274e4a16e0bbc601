// What the user asked of `count`.
#pragma once

#include "base/array.h"
#include "formats/callgrind.h"

struct count_config {
	const char *output;
	struct callgrind_style style;
	bool demangle, skip_plt, separate_threads;
	bool inlined_functions;
	text_list skipped_functions, skipped_objects;

	bool trace_children;
	const char *skipped_children, *skipped_by_argument; // Lists of patterns, or NULL.

	bool quiet;
	const char *log_file;
	uint64_t log_fd;
	uint64_t code_cache_size;
};
