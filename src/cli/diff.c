#include "cli/commands.h"

#include "cli/profile_options.h"
#include "formats/directory.h"
#include "profile/changed_callers.h"
#include "report/difference.h"

#include <string.h>

#define STATUS_GATE_FAILED 1

struct diff_options {
	struct profile_options input;
	struct table_options table;
	struct gate gate;
	const char *callers;
};

// The pattern may have colons of its own, as a C++ name has.
static struct error *parse_limit(const char *name, const char *value, void *field)
{
	const char *percent = strrchr(value, ':');
	const char *event = percent ? memrchr(value, ':', percent - value) : NULL;
	if (!event || event == value || event + 1 == percent)
		return error_new(
			"--%s takes PATTERN:EVENT:PERCENT, such as 'parse*:Ir:5'; not '%s'", name,
			value);
	struct gate *gate = field;
	ARRAY_ADD(gate->limits,
		  { copy_bytes(value, event - value), copy_bytes(event + 1, percent - event - 1) });
	return parse_percent(name, percent + 1, &gate->limits.items[gate->limits.count - 1].growth);
}

#define FIELD(kind, field) OPTION_FIELD(OPTION_##kind, struct diff_options, field)

// clang-format off
static const struct option_spec diff_options[] = {
	{ "fail-above", FIELD(PARSED, gate.usual_limit), .parse = parse_percent, .argument = "PERCENT",
	  .help = "Exit with 1 if the total, a named part or a benchmark grew by more." },
	{ "limit", FIELD(PARSED, gate), .parse = parse_limit, .argument = "PATTERN:EVENT:PERCENT",
	  .help = "The limit for matching benchmarks and named parts; repeatable." },
	{ "ignore-below", FIELD(SIZE, gate.floor), .argument = "N",
	  .help = "A change of less than N never fails." },
	{ "fail-on-missing", FIELD(FLAG, gate.fails_on_missing),
	  .help = "Exit with 1 if a benchmark or a named part is gone." },
	{ "callers", FIELD(TEXT, callers), .argument = "PATTERN",
	  .help = "Show under which callers these functions changed; needs stacks." },
	TABLE_OPTIONS(struct diff_options),
	PROFILE_OPTIONS(struct diff_options),
	{ 0 },
};
// clang-format on

static void print_help(void)
{
	puts("Usage: everycall diff [OPTIONS] OLD NEW\n\n"
	     "Shows what changed between two profiles or traces, and how much of each change\n"
	     "comes from more calls and how much from costlier ones. Two directories are a\n"
	     "suite, in which each run is a benchmark.\n");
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

static bool is_suite(const struct diff_options *options)
{
	const char *const *paths = options->input.files.items;
	return directory_exists(paths[OLD]) && directory_exists(paths[NEW]);
}

static struct error *load_side(const struct diff_options *options, enum side side,
			       struct profile **out)
{
	struct detail detail = table_options_detail(&options->table);
	detail.parts = true;
	struct load_options wanted = profile_options_to_load(&options->input, detail);
	wanted.keeps_empty_files = is_suite(options);
	ARRAY_FOR_EACH(limit, options->gate.limits)
		ARRAY_ADD(wanted.more_events, limit->event);
	struct error *error = load_profile(&options->input.files.items[side], 1, &wanted, out);
	free(wanted.more_events.items);
	return error ?: filter_apply(*out, &options->input.filter);
}

static struct error *judge_and_print(const struct diff_options *options,
				     const struct comparison *comparison, bool *passes)
{
	CLEANUP(verdict_free) struct verdict verdict;
	struct error *error = gate_judge(&options->gate, comparison, &verdict);
	if (error)
		return error;
	struct style style = table_options_style(&options->table);
	difference_print(&(struct difference_report){
		comparison, &style, table_options_top(&options->table, USUAL_ROWS),
		gate_is_set(&options->gate) ? &verdict : NULL, options->callers });
	*passes = !verdict.failures.count;
	return finish_standard_output();
}

static struct error *compare_files(const struct diff_options *options, bool *passes)
{
	CLEANUP(free_profile) struct profile *old = NULL;
	CLEANUP(free_profile) struct profile *new = NULL;
	size_t events[SIDES];
	struct error *error = load_side(options, OLD, &old) ?: load_side(options, NEW, &new);
	error = error ?: choose_events(options, old, new, events);
	if (error)
		return error;

	CLEANUP(graph_free) struct graph *old_graph = graph_new(old, options->table.grouping);
	CLEANUP(graph_free) struct graph *new_graph = graph_new(new, options->table.grouping);
	CLEANUP(comparison_free)
	struct comparison *comparison =
		comparison_new((const struct graph *[]){ old_graph, new_graph }, events,
			       options->table.ranking, is_suite(options));
	if (options->callers && !changed_callers_are_known(comparison))
		return error_new("--callers needs rows of functions, and stacks on both sides; "
				 "record with count --stacks");
	return judge_and_print(options, comparison, passes);
}

static struct error *run(struct diff_options *options, bool *passes)
{
	const text_list *files = &options->input.files;
	if (options->input.help) {
		print_help();
		return NULL;
	}
	if (files->count != SIDES)
		return error_new("name two files or directories: everycall diff [OPTIONS] OLD NEW");
	if (strcmp(files->items[OLD], "-") == 0 && strcmp(files->items[NEW], "-") == 0)
		return error_new("only one of the two files can be standard input");
	if (options->table.ranking >= RANK_MAX)
		return error_new("--sort=max and --sort=p99 are for report; diff compares sums");
	if (options->table.format == OUTPUT_BENCHER)
		return error_new(
			"Bencher's format is for one suite: everycall report --format=bencher");
	if (options->callers && options->table.format == OUTPUT_CSV)
		return error_new("--callers is for text, markdown and json");
	if (options->gate.floor && !gate_is_set(&options->gate))
		return error_new("--ignore-below goes with --fail-above or --limit");
	const struct filter *filter = &options->input.filter;
	options->gate.is_filtered = filter->focus.count || filter->parts.count ||
				    filter->threads.count || options->input.window.is_given;
	table_options_adapt_filter(&options->table, &options->input);
	return compare_files(options, passes);
}

struct error *command_diff(char **words, int *status)
{
	struct diff_options options = { .gate.usual_limit = NO_LIMIT };
	bool passes = true;
	struct error *error = profile_options_parse(diff_options, words, &options, &options.input)
				      ?: run(&options, &passes);
	profile_options_free(&options.input);
	gate_free(&options.gate);
	if (!error)
		*status = passes ? 0 : STATUS_GATE_FAILED;
	return error;
}
