// The options of the commands that read profiles.
#pragma once

#include "base/options.h"
#include "formats/load.h"
#include "profile/filter.h"
#include "profile/graph.h"
#include "report/style.h"

// What is read.
struct profile_options {
	const char *event;
	struct filter filter;
	struct window_option {
		bool is_given;
		struct window range;
	} window;
	struct trace_splits splits;
	bool subtract_hooks, quiet, help;
	text_list files;
};

// How a table of it looks.
struct table_options {
	enum output_format format;
	enum grouping grouping;
	enum ranking ranking;
	size_t top; // 0 if it is not given.
	bool full_names;
};

option_parser parse_window, parse_output_format, parse_grouping, parse_ranking, parse_top;
option_parser parse_libraries;
option_parser parse_percent; // Into a uint64_t, in millionths of a percent.

// Rows for the table of a command whose options have these as the fields `input` and `table`.
// clang-format off
#define PROFILE_OPTIONS(config) \
	{ "event", OPTION_FIELD(OPTION_TEXT, config, input.event), .letter = 'e', .argument = "NAME", \
	  .help = "The event to go by, in place of the first." }, \
	{ "focus", OPTION_FIELD(OPTION_LIST, config, input.filter.focus), .argument = "PATTERN", \
	  .help = "Only what runs inside matching functions; repeatable." }, \
	{ "hide", OPTION_FIELD(OPTION_LIST, config, input.filter.hide), .argument = "PATTERN", \
	  .help = "Charge matching functions to their callers; repeatable." }, \
	{ "hide-object", OPTION_FIELD(OPTION_LIST, config, input.filter.hidden_objects), \
	  .argument = "PATTERN", .help = "The same for whole objects, such as 'libc.so*'." }, \
	{ "libraries", OPTION_FIELD(OPTION_PARSED, config, input.filter.libraries), .parse = parse_libraries, \
	  .argument = "show|hide", .help = "The same for standard libraries. Tables of heap events hide them." }, \
	{ "part", OPTION_FIELD(OPTION_LIST, config, input.filter.parts), .argument = "N|TEXT", \
	  .help = "Only the dumps with this number or label; repeatable." }, \
	{ "thread", OPTION_FIELD(OPTION_LIST, config, input.filter.threads), .argument = "N|NAME", \
	  .help = "Only these threads; repeatable." }, \
	{ "window", OPTION_FIELD(OPTION_PARSED, config, input.window), .parse = parse_window, \
	  .argument = "FROM..TO", .help = "Traces: only this time, such as 1.5s..2s." }, \
	TRACE_SPLIT_OPTIONS(config, input.splits), \
	{ "subtract-hooks", OPTION_FIELD(OPTION_FLAG, config, input.subtract_hooks), \
	  .help = "Traces: take out the measured cost of recording." }, \
	{ "quiet", OPTION_FIELD(OPTION_FLAG, config, input.quiet), .letter = 'q', \
	  .help = "No progress, and no messages but warnings and errors." }, \
	{ "help", OPTION_FIELD(OPTION_FLAG, config, input.help), .letter = 'h', \
	  .help = "Print this text." }

#define TABLE_OPTIONS(config) \
	{ "format", OPTION_FIELD(OPTION_PARSED, config, table.format), .parse = parse_output_format, \
	  .letter = 'f', .argument = "FORMAT", .initial = "text", \
	  .help = "text, markdown, csv or json; for report also bencher." }, \
	{ "by", OPTION_FIELD(OPTION_PARSED, config, table.grouping), .parse = parse_grouping, \
	  .argument = "KIND", .initial = "function", \
	  .help = "A row is a function, inlined, line, file, object, thread, part, process, command or benchmark." }, \
	{ "sort", OPTION_FIELD(OPTION_PARSED, config, table.ranking), .parse = parse_ranking, \
	  .argument = "KEY", .initial = "self", .help = "self, inclusive or calls; in the report of a trace also max or p99." }, \
	{ "top", OPTION_FIELD(OPTION_PARSED, config, table.top), .parse = parse_top, .letter = 'n', \
	  .argument = "N", .help = "Show N rows; 0 for all. Otherwise 20, or all in CSV and JSON." }, \
	{ "full-names", OPTION_FIELD(OPTION_FLAG, config, table.full_names), \
	  .help = "Shorten nothing to fit the terminal." }
// clang-format on

// Reads the options, and the files into input->files. `config` holds `input`.
struct error *profile_options_parse(const struct option_spec *table, char **words, void *config,
				    struct profile_options *input);
void profile_options_free(struct profile_options *input);

// Parts are kept apart if the filter needs that.
struct load_options profile_options_to_load(const struct profile_options *input,
					    struct detail detail);

// Reads and filters the files.
struct error *profile_options_load(const struct profile_options *input, struct detail detail,
				   struct profile **out);

struct window profile_options_window(const struct profile_options *input);

struct detail table_options_detail(const struct table_options *table);
// Settles what the user has left open in the filter, for a plain table of rows.
void table_options_adapt_filter(const struct table_options *table, struct profile_options *input);
struct style table_options_style(const struct table_options *table);
size_t table_options_top(const struct table_options *table, size_t usual_for_people);

#define USUAL_ROWS 20

// Reports what went wrong in writing to standard output.
struct error *finish_standard_output(void);
