#include "cli/commands.h"

#include "base/log.h"
#include "cli/profile_options.h"
#include "formats/directory.h"
#include "report/gate.h"
#include "report/muted.h"
#include "report/report.h"
#include "report/slowest.h"

#include <string.h>

#define NOT_GIVEN UINT64_MAX
#define USUAL_THRESHOLD (PERCENT / 2)
#define USUAL_ANNOTATED 5
#define USUAL_SLOWEST 3

struct report_options {
	struct profile_options input;
	struct table_options table;
	bool tree, inverts, omits_inlined, by_instruction, shows_startup;
	size_t depth; // 0 if it is not given.
	uint64_t threshold;
	const char *callers, *annotate, *slowest;
	enum muted_form muted;
	text_list source_directories;
};

static struct error *parse_muted(const char *name, const char *value, void *field)
{
	if (value && strcmp(value, "gcc") != 0 && strcmp(value, "plugin") != 0)
		return error_new("write --%s, --%s=gcc or --%s=plugin", name, name, name);
	*(enum muted_form *)field = !value			? MUTED_AS_TABLE
				    : strcmp(value, "gcc") == 0 ? MUTED_FOR_GCC
								: MUTED_FOR_PLUGIN;
	return NULL;
}

#define FIELD(kind, field) OPTION_FIELD(OPTION_##kind, struct report_options, field)

// clang-format off
static const struct option_spec report_options[] = {
	TABLE_OPTIONS(struct report_options),
	{ "tree", FIELD(FLAG, tree), .help = "Show the call tree." },
	{ "invert", FIELD(FLAG, inverts), .help = "With --tree: functions first, and their callers under them." },
	{ "depth", FIELD(PARSED, depth), .parse = parse_top, .argument = "N",
	  .help = "With --tree: only so many levels; 0 for all." },
	{ "no-inlined", FIELD(FLAG, omits_inlined), .help = "With --tree: no frames for inlined functions." },
	{ "threshold", FIELD(PARSED, threshold), .parse = parse_percent, .argument = "PERCENT",
	  .help = "Leave cheaper calls out of the tree. Otherwise 0.5, or 0 in CSV and JSON." },
	{ "callers", FIELD(TEXT, callers), .argument = "PATTERN",
	  .help = "Show the callers and callees of matching functions." },
	{ "annotate", FIELD(TEXT, annotate), .argument = "PATTERN",
	  .help = "Show their source, with the cost of each line." },
	{ "asm", FIELD(FLAG, by_instruction), .help = "With --annotate: their instructions." },
	{ "source-dir", FIELD(LIST, source_directories), .argument = "DIRECTORY",
	  .help = "Look there for source that has moved; repeatable." },
	{ "slowest", FIELD(TEXT, slowest), .argument = "PATTERN",
	  .help = "Traces: the longest calls, and how each differs from the median." },
	{ "muted", FIELD(PARSED, muted), .parse = parse_muted,
	  .help = "Traces: what --mute-hot muted; with =gcc or =plugin, as compiler options." },
	{ "startup", FIELD(FLAG, shows_startup), .help = "Show the frames above main too." },
	PROFILE_OPTIONS(struct report_options),
	{ "input", OPTION_HINT, .letter = 'i', .hint = "name the file with no option: everycall report FILE" },
	{ "inclusive", OPTION_HINT, .hint = "--sort=inclusive ranks by inclusive cost" },
	{ "children", OPTION_HINT, .hint = "--sort=inclusive ranks by inclusive cost" },
	{ "call-graph", OPTION_HINT, .letter = 'g', .hint = "--tree shows the call tree" },
	{ "percent-limit", OPTION_HINT, .hint = "--threshold leaves cheap calls out of --tree" },
	{ "show", OPTION_HINT, .hint = "--event chooses the event" },
	{ "auto", OPTION_HINT, .hint = "--annotate=PATTERN shows source" },
	{ 0 },
};
// clang-format on

static void print_help(void)
{
	puts("Usage: everycall report [OPTIONS] [FILE...]\n\n"
	     "Shows what is slow. Reads Callgrind and Cachegrind profiles, traces, folded\n"
	     "stacks and perf script's output, and adds the files up. A directory stands for\n"
	     "the files in it. With no file, it takes the newest one here.\n");
	options_print_help(stdout, report_options);
	puts("\nExample: everycall report --callers='malloc' callgrind.out.4711");
}

static struct error *check(const struct report_options *options)
{
	int views = options->tree + !!options->callers + !!options->annotate + !!options->slowest +
		    !!options->muted;
	if (views > 1)
		return error_new(
			"choose one of --tree, --callers, --annotate, --slowest and --muted");
	bool may_be_by_inlined = options->callers || options->annotate;
	if (views && options->table.grouping > (may_be_by_inlined ? BY_INLINED : BY_FUNCTION) &&
	    options->table.format != OUTPUT_BENCHER)
		return error_new("--by is for the plain table, not for --tree, --callers, "
				 "--annotate, --slowest or --muted");
	if (options->table.format == OUTPUT_BENCHER &&
	    (views || options->table.grouping != BY_BENCHMARK))
		return error_new("--format=bencher has only each benchmark's totals; leave out "
				 "--by and the other views");
	if (options->by_instruction && !options->annotate)
		return error_new("--asm goes with --annotate=PATTERN");
	if (options->threshold != NOT_GIVEN && !options->tree)
		return error_new("--threshold goes with --tree");
	if ((options->inverts || options->depth || options->omits_inlined) && !options->tree)
		return error_new("--%s goes with --tree", options->inverts ? "invert"
							  : options->depth ? "depth"
									   : "no-inlined");
	return NULL;
}

// Says so if the profile lacks what the options ask about.
static struct error *check_detail(const struct report_options *options,
				  const struct profile *profile)
{
	bool has_addresses = false, has_inlined = false;
	ARRAY_FOR_EACH(cost, profile->costs) {
		has_addresses |= cost->place.location.address != 0;
		has_inlined |= cost->place.location.inlined != 0;
	}
	if (profile->stacks.count && !profile_has_places(profile) &&
	    (options->annotate || options->table.grouping == BY_LINE))
		return error_new("traces and stacks have no cost by line; use a profile from "
				 "everycall count");
	if (options->table.ranking >= RANK_MAX &&
	    (!profile->is_trace || options->table.grouping != BY_FUNCTION || options->tree))
		return error_new("--sort=max and --sort=p99 are for a trace's table of functions");
	if (options->by_instruction && profile->costs.count && !has_addresses)
		return error_new(
			"the profile has no cost by instruction; make one with --dump-instr=yes");
	if (options->table.grouping != BY_INLINED || profile->has_copies)
		return NULL;
	if (options->callers || options->annotate)
		return error_new("the profile has no chains of inlined functions; make one with "
				 "everycall count --read-inline-info=yes");
	if (!has_inlined)
		log_warning("the profile marks no inlined function; make one with "
			    "--read-inline-info=yes");
	return NULL;
}

static void print_chosen(const struct report_options *options, struct report *report)
{
	const struct graph *graph = report->graph;
	CLEANUP(free_memory) bool *is_chosen = allocate(graph->rows.count, sizeof(*is_chosen));
	if (options->callers) {
		folding_choose(&graph->folding, "--callers", options->callers, is_chosen);
		report_callers(report, is_chosen);
		return;
	}
	folding_choose(&graph->folding, "--annotate", options->annotate, is_chosen);
	report->top = table_options_top(&options->table, USUAL_ANNOTATED);
	report_annotated(
		report, is_chosen,
		&(struct annotation){ options->by_instruction, &options->source_directories });
}

static struct tree_request tree_request_of(const struct report_options *options, bool is_for_people)
{
	uint64_t threshold = options->threshold;
	if (threshold == NOT_GIVEN)
		threshold = is_for_people && !options->table.top ? USUAL_THRESHOLD : 0;
	return (struct tree_request){ (double)threshold / (100.0 * PERCENT),
				      options->depth ?: SIZE_MAX, options->inverts };
}

static struct error *print_view(const struct report_options *options, const struct graph *graph,
				size_t event)
{
	struct style style = table_options_style(&options->table);
	bool is_for_people = style_is_for_people(&style);
	struct report report = { graph,
				 &style,
				 event,
				 options->table.ranking,
				 table_options_top(&options->table,
						   options->tree ? SIZE_MAX : USUAL_ROWS),
				 options->shows_startup || !is_for_people };
	if (options->tree) {
		struct tree_request request = tree_request_of(options, is_for_people);
		return report_tree(&report, &request);
	}
	if (options->callers || options->annotate)
		print_chosen(options, &report);
	else if (style.format == OUTPUT_BENCHER)
		report_bencher(&report);
	else
		report_rows(&report);
	return NULL;
}

static struct error *report_files(const struct report_options *options)
{
	struct detail detail = table_options_detail(&options->table);
	detail.lines |= options->annotate != NULL;
	detail.addresses = options->by_instruction;
	struct profile_options input = options->input;
	input.filter.shows_inlined =
		options->tree ? !options->omits_inlined : options->table.grouping == BY_INLINED;
	if (!options->tree && !options->callers && !options->annotate)
		table_options_adapt_filter(&options->table, &input);
	CLEANUP(free_profile) struct profile *profile = NULL;
	size_t event;
	struct error *error = profile_options_load(&input, detail, &profile);
	error = error ?: load_choose_event(profile, options->input.event, &event);
	error = error ?: check_detail(options, profile);
	if (error)
		return error;
	CLEANUP(graph_free) struct graph *graph = graph_new(profile, options->table.grouping);
	return print_view(options, graph, event);
}

static struct error *report_timeline(const struct report_options *options)
{
	const struct profile_options *input = &options->input;
	const struct filter *filter = &input->filter;
	const char *view = options->slowest ? "--slowest" : "--muted";
	if (input->files.count > 1)
		return error_new("%s takes one trace", view);
	if (filter_changes_functions(filter) || filter->parts.count || input->subtract_hooks)
		return error_new(
			"%s takes no filter but --window and --thread, and no --subtract-hooks",
			view);
	if (options->muted && (input->window.is_given || filter->threads.count))
		log_warning(
			"--window and --thread do not apply to --muted, which is of the whole run");
	CLEANUP(close_timeline) struct timeline *timeline = NULL;
	struct error *error = load_trace(input->files.items[0], view, &input->splits, &timeline);
	struct style style = table_options_style(&options->table);
	if (error || options->muted)
		return error ?: report_muted(&style, timeline, options->muted);
	size_t top = options->table.top
			     ?: style_is_for_people(&style) ? USUAL_SLOWEST
							    : SLOWEST_KEPT;
	return report_slowest(&style, timeline,
			      &(struct slowest_request){ options->slowest,
							 profile_options_window(input),
							 &filter->threads, top });
}

static struct error *run(struct report_options *options)
{
	if (options->input.help) {
		print_help();
		return NULL;
	}
	if (options->table.format == OUTPUT_BENCHER && options->table.grouping == BY_FUNCTION)
		options->table.grouping = BY_BENCHMARK;
	CLEANUP(free_memory) char *newest = NULL;
	struct error *error = check(options);
	if (!error && !options->input.files.count && !(error = directory_find_newest(&newest))) {
		log_note("reading %s", newest);
		ARRAY_ADD(options->input.files, newest);
	}
	if (error)
		return error;
	return options->slowest || options->muted ? report_timeline(options)
						  : report_files(options);
}

struct error *command_report(char **words, int *status)
{
	struct report_options options = { .threshold = NOT_GIVEN };
	struct error *error = profile_options_parse(report_options, words, &options, &options.input)
				      ?: run(&options) ?: finish_standard_output();
	profile_options_free(&options.input);
	free(options.source_directories.items);
	*status = error ? *status : 0;
	return error;
}
