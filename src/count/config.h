// What the user asked of `count`.
#pragma once

#include "base/array.h"
#include "channel/rules.h"
#include "count/columns.h"
#include "formats/callgrind.h"

enum choice_kind {
	CHOICE_SKIP,
	CHOICE_TRIGGER,
	CHOICE_CALLERS,
	CHOICE_LEVELS,
	CHOICE_PARAMETER
};

// One option that names functions.
struct function_choice {
	enum choice_kind kind;
	char *option; // As the user wrote it.
	char *pattern;
	uint16_t number; // An enum rule_trigger, or how many callers or levels.
	struct parameter parameter;
	bool is_this;
};

// Whose files and messages a run has.
enum dialect {
	DIALECT_OWN,
	DIALECT_CALLGRIND,
	DIALECT_CACHEGRIND
};

struct count_config {
	enum dialect dialect;
	const char *output;
	struct count_sink *sink; // Takes the counts in place of a Callgrind file; or NULL.
	struct callgrind_style style;
	struct column_choice columns;
	bool demangle, inlined_functions, combine_dumps;

	bool skip_plt, separate_threads, skip_direct_recursion;
	uint64_t callers, levels, most_values;
	ARRAY_OF(struct function_choice) choices;
	text_list skipped_objects;

	bool instrument_at_start, collect_at_start, regions_span_process;

	bool ignore_client_requests;

	bool collect_jumps, collect_jumps_to_entry;
	uint64_t blocks_per_dump;

	// For `everycall trace`, which counts nothing.
	bool is_tracing, yields_to_hooks;
	int trace_segment;

	bool shows_haswell, repeatable;

	bool trace_children;
	const char *skipped_children, *skipped_by_argument; // Lists of patterns, or NULL.

	bool quiet, forks_are_silent;
	const char *log_file;
	uint64_t log_fd;
	uint64_t code_cache_size;
};
