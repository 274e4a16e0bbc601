// What the user asked of `everycall trace`.
#pragma once

#include "base/array.h"

#include <stdbool.h>

struct trigger {
	char *pattern;
	uint64_t time;
};

// One --args.
struct argument_choice {
	char *option; // As the user wrote it.
	char *pattern;
	ARRAY_OF(char *) arguments; // With none, every parameter and the result.
};

struct trace_config {
	const char *output;
	text_list only, skip;
	ARRAY_OF(struct argument_choice) argument_choices;
	uint64_t min_time;
	bool mute_hot;
	bool drops_when_full;
	bool translate;
	bool yields_to_hooks; // A child of a translated program uses its hooks, if it has any.
	bool context_switches;
	bool uses_system_clock;

	uint64_t flight_size; // Or 0.
	ARRAY_OF(struct trigger) triggers;
	uint64_t most_snapshots;

	uint64_t hot_calls; // For the translator, as in `count`.
};
