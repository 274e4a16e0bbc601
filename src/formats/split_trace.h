// `--separate-par` for traces: makes a function of each value of a recorded argument.
//
// The result is a new trace in memory, so every view and every export can show it.
#pragma once

#include "base/argument.h"
#include "base/options.h"
#include "timeline/timeline.h"

struct trace_splits {
	ARRAY_OF(struct split) all;
	// Distinct ones, for each function and argument. Later ones are `other`.
	uint64_t most_values;
};

option_parser trace_splits_parse; // Into a struct trace_splits.
void trace_splits_free(struct trace_splits *splits);

// Replaces the timeline, if there are any splits. `splits` may be NULL. The name is for messages.
struct error *trace_splits_apply(const struct trace_splits *splits, const char *name,
				 struct timeline **timeline);

// Rows for the table of a command whose options have the splits at `field`.
// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): `field` is a member's name.
#define TRACE_SPLIT_OPTIONS(config, field) \
	{ "separate-par", OPTION_FIELD(OPTION_PARSED, config, field), .parse = trace_splits_parse, \
	  .argument = "PATTERN:ARG[:BORDERS|log2]", \
	  .help = "Traces: split matching functions by an argument that --args recorded; repeatable." }, \
	{ "separate-par-limit", OPTION_FIELD(OPTION_SIZE, config, field.most_values), .argument = "N", \
	  .initial = "1000", .help = "Tell so many values of an argument apart." }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
