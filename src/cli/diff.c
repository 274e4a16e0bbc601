#include "cli/commands.h"

#include "cli/profile_options.h"
#include "report/difference.h"

#include <string.h>

#define NO_GATE UINT64_MAX
#define STATUS_GATE_FAILED 1

struct diff_options {
	struct profile_options input;
	struct table_options table;
	uint64_t limit;
};

// clang-format off
static const struct option_spec diff_options[] = {
	{ "fail-above", OPTION_FIELD(OPTION_PARSED, struct diff_options, limit), .parse = parse_percent,
	  .argument = "PERCENT", .help = "Exit with 1 if the total, or any named part, grew by more." },
	TABLE_OPTIONS(struct diff_options),
	PROFILE_OPTIONS(struct diff_options),
	{ 0 },
};
// clang-format on

static void print_help(void)
{
	puts("Usage: everycall diff [OPTIONS] OLD NEW\n\n"
	     "Shows what changed between two profiles or traces, and how much of each change "
	     "comes\n"
	     "from more calls and how much from costlier ones.\n");
	options_print_help(stdout, diff_options);
	puts("\nExample: everycall diff --fail-above=2 --format=markdown main.out branch.out");
}

static struct error *in_file(const char *path, struct error *error)
{
	struct error *wrapped = error ? error_new("%s: %s", path, error_text(error)) : NULL;
	error_free(error);
	return wrapped;
}

// Unless one is named, it is the old profile's first that the new one has too.
static struct error *choose_events(const struct diff_options *options, const struct profile *old,
				   const struct profile *new, size_t events[SIDES])
{
	const char *name = options->input.event;
	for (size_t i = 0; !name && i < old->events.count; i++)
		if (profile_find_event(new, profile_event_name(old, i)) != NO_EVENT)
			name = profile_event_name(old, i);
	const char *const *paths = options->input.files.items;
	if (!name)
		return error_new(
			"the profiles have no event in common: %s counts %s, and %s counts %s",
			paths[OLD], profile_event_name(old, 0), paths[NEW],
			profile_event_name(new, 0));
	return in_file(paths[OLD], load_choose_event(old, name, &events[OLD]))
		       ?: in_file(paths[NEW], load_choose_event(new, name, &events[NEW]));
}

static struct error *compare_files(const struct diff_options *options, bool *passes)
{
	struct detail detail = table_options_detail(&options->table);
	detail.parts = true;
	const char *const *paths = options->input.files.items;
	CLEANUP(free_profile) struct profile *old = NULL;
	CLEANUP(free_profile) struct profile *new = NULL;
	size_t events[SIDES];
	struct error *error = profile_options_load(&options->input, &paths[OLD], 1, detail, &old)
		?: profile_options_load(&options->input, &paths[NEW], 1, detail, &new)
		?: choose_events(options, old, new, events);
	if (error)
		return error;

	CLEANUP(graph_free) struct graph *old_graph = graph_new(old, options->table.grouping);
	CLEANUP(graph_free) struct graph *new_graph = graph_new(new, options->table.grouping);
	CLEANUP(comparison_free)
	struct comparison *comparison = comparison_new(
		(const struct graph *[]){ old_graph, new_graph }, events, options->table.ranking);
	struct style style = table_options_style(&options->table);
	struct difference_report report = { comparison, &style,
					    table_options_top(&options->table, USUAL_ROWS),
					    options->limit != NO_GATE, options->limit };
	difference_print(&report);
	error = finish_standard_output();
	*passes = difference_passes(&report);
	return error;
}

static struct error *run(const struct diff_options *options, bool *passes)
{
	const text_list *files = &options->input.files;
	if (options->input.help) {
		print_help();
		return NULL;
	}
	if (files->count != SIDES)
		return error_new("name two files: everycall diff [OPTIONS] OLD NEW");
	if (strcmp(files->items[OLD], "-") == 0 && strcmp(files->items[NEW], "-") == 0)
		return error_new("only one of the two files can be standard input");
	return compare_files(options, passes);
}

struct error *command_diff(char **words, int *status)
{
	struct diff_options options = { .limit = NO_GATE };
	bool passes = true;
	struct error *error = profile_options_parse(diff_options, words, &options, &options.input)
				      ?: run(&options, &passes);
	profile_options_free(&options.input);
	*status = error ? *status : passes ? 0 : STATUS_GATE_FAILED;
	return error;
}
