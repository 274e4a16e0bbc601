// What the user asked of `count`.
#pragma once

#include "base/argument.h"
#include "base/array.h"
#include "channel/session.h"
#include "formats/callgrind.h"
#include "launch/process.h"

enum choice_kind {
	CHOICE_SKIP,
	CHOICE_TRIGGER,
	CHOICE_CALLERS,
	CHOICE_LEVELS,
	CHOICE_PARAMETER,
	CHOICE_ALLOCATOR,
};

// One option that names functions.
struct function_choice {
	enum choice_kind kind;
	char *option; // As the user wrote it.
	char *pattern;
	uint16_t number;    // An enum rule_trigger, or how many callers or levels.
	struct split split; // Of CHOICE_PARAMETER.
	struct allocator allocator;
};

// Whose files and messages a run has.
enum dialect {
	DIALECT_OWN,
	DIALECT_CALLGRIND,
	DIALECT_CACHEGRIND
};

enum threads_choice {
	THREADS_UNCHOSEN, // Other options decide.
	THREADS_PARALLEL,
	THREADS_SERIAL,
};

struct count_config {
	struct session_settings settings;

	enum dialect dialect;
	const char *output;
	struct count_sink *sink; // Takes the counts in place of a Callgrind file; or NULL.
	struct callgrind_style style;
	bool demangle, inlined_functions, combine_dumps;

	enum threads_choice threads;
	bool wants_fair_scheduling;

	bool skip_plt;
	uint64_t callers, levels;
	ARRAY_OF(struct function_choice) choices;
	text_list skipped_objects;

	const char *skipped_children, *skipped_by_argument; // Lists of patterns, or NULL.

	// An option was given that only CodSpeed's Valgrind has, so its rules hold.
	bool follows_codspeed;

	word_list recorded_options; // Those that change the counts, for the files' headers.

	bool uses_debuginfod, uses_disk_cache;
	bool quiet, forks_are_silent;
	const char *log_file;
	uint64_t log_fd;
};

// Sets what follows from the options, once they are all known.
void config_derive_settings(struct count_config *config);
