#include "cli/commands.h"

#include "base/log.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/profile_options.h"
#include "formats/callgrind.h"
#include "formats/chrome.h"
#include "formats/ctf.h"
#include "formats/directory.h"
#include "formats/flame_graph.h"
#include "formats/folded.h"
#include "formats/perfetto.h"
#include "formats/pprof.h"
#include "server/html.h"

#include <string.h>
#include <unistd.h>

struct export_options {
	struct profile_options input;
	const char *format, *output;
	uint64_t min_time, most_calls;
	bool with_source, omits_inlined;
};

// A format has one of the writers.
struct export_format {
	const char *name;
	const char *files; // Patterns for the names of the files that have this format.
	bool is_binary;
	void (*write_profile)(FILE *out, struct profile *profile);
	struct error *(*write_tree)(FILE *out, const struct tree *tree, size_t event);
	struct error *(*write_page)(FILE *out, const struct document *document, const char *event,
				    bool with_source);
	struct error *(*write_excerpt)(FILE *out, struct excerpt *excerpt);
	struct error *(*write_directory)(const char *path, struct excerpt *excerpt);
};

static const struct export_format formats[] = {
	{ "callgrind", "*.out,*.callgrind,callgrind.out.*", .write_profile = callgrind_export },
	{ "pprof", "*.pprof,*.pprof.gz,*.pb.gz", .is_binary = true, .write_tree = pprof_write },
	{ "folded", "*.folded,*.collapsed", .write_tree = folded_write },
	{ "svg", "*.svg", .write_tree = flame_graph_write },
	{ "html", "*.html,*.htm", .write_page = html_write },
	{ "perfetto", "*.pftrace,*.perfetto,*.perfetto-trace", .is_binary = true,
	  .write_excerpt = perfetto_write },
	{ "chrome", "*.json", .write_excerpt = chrome_write },
	{ "ctf", "*.ctf,*.ctf/", .write_directory = ctf_write },
};

#define FORMAT_NAMES "callgrind, pprof, folded, svg, html; for traces also perfetto, chrome, ctf"

#define FIELD(kind, field) OPTION_FIELD(OPTION_##kind, struct export_options, field)

// clang-format off
static const struct option_spec export_options[] = {
	{ "format", FIELD(TEXT, format), .letter = 'f', .argument = "FORMAT", .help = FORMAT_NAMES "." },
	{ "output", FIELD(TEXT, output), .letter = 'o', .argument = "FILE", .initial = "-",
	  .help = "Where to write; a directory for ctf. Its extension may tell the format." },
	{ "min-time", FIELD(TIME, min_time), .argument = "TIME",
	  .help = "Timelines: leave out shorter calls." },
	{ "max-calls", FIELD(SIZE, most_calls), .argument = "N", .initial = "1000000",
	  .help = "Timelines: keep the N longest calls; 0 for all." },
	{ "with-source", FIELD(FLAG, with_source), .help = "html: include source text and instructions." },
	{ "no-inlined", FIELD(FLAG, omits_inlined), .help = "pprof, folded, svg: no frames for inlined functions." },
	PROFILE_OPTIONS(struct export_options),
	{ 0 },
};
// clang-format on

static void print_help(void)
{
	puts("Usage: everycall export [--format=FORMAT] [-o FILE] [OPTIONS] FILE...\n\n"
	     "Writes profiles or traces in another tool's format, and merges them.\n");
	options_print_help(stdout, export_options);
	puts("\nExample: everycall export -o flame.svg callgrind.out.4711");
}

static bool is_standard_output(const char *path)
{
	return strcmp(path, "-") == 0;
}

static struct error *open_output(const char *path, struct output_file *file)
{
	return is_standard_output(path) ? output_open_descriptor(STDOUT_FILENO, "the output", file)
					: output_open(path, file);
}

// `error` is the writer's.
static struct error *close_output(struct output_file *file, struct error *error)
{
	if (!error)
		return output_close(file);
	output_abandon(file);
	return error;
}

static struct error *write_tree(const struct export_format *format, FILE *out,
				const struct profile *profile, size_t event)
{
	CLEANUP(graph_free) struct graph *graph = graph_new(profile, BY_FUNCTION);
	CLEANUP(tree_free) struct tree *tree = tree_new(graph, event);
	if (tree_note(tree))
		log_note("%s", tree_note(tree));
	return format->write_tree(out, tree, event);
}

static struct error *export_profile(const struct export_options *options,
				    const struct export_format *format)
{
	const struct profile_options *input = &options->input;
	struct detail detail = { .lines = format->write_profile,
				 .addresses = format->write_profile };
	CLEANUP(free_profile) struct profile *profile = NULL;
	size_t event;
	struct output_file file;
	struct error *error = profile_options_load(input, detail, &profile);
	error = error ?: load_choose_event(profile, input->event, &event);
	error = error ?: open_output(options->output, &file);
	if (error)
		return error;
	ARRAY_FOR_EACH(note, profile->notes)
		log_note("%s", profile_text(profile, *note));
	if (format->write_profile)
		format->write_profile(file.stream, profile);
	else
		error = write_tree(format, file.stream, profile, event);
	return close_output(&file, error);
}

// The page's timeline and histograms come from the trace as it is, so they go only with a profile
// that is all of one trace, or of its window.
static struct error *load_page(const struct profile_options *input, struct document *page)
{
	const struct filter *filter = &input->filter;
	struct load_options wanted = profile_options_to_load(input, FULL_DETAIL);
	wanted.kept_timeline = &page->timeline;
	size_t event;
	struct error *error =
		load_profile(input->files.items, input->files.count, &wanted, &page->profile);
	error = error ?: filter_apply(page->profile, filter);
	error = error ?: load_choose_event(page->profile, input->event, &event);
	bool is_changed =
		!page->timeline || filter->threads.count || filter_changes_functions(filter);
	if (!error && page->profile->is_trace && is_changed) {
		log_note("the page has no timeline, which needs one trace and no filter but "
			 "--window");
		timeline_close(take(page->timeline));
	}
	return error;
}

static struct error *export_page(const struct export_options *options,
				 const struct export_format *format)
{
	const struct profile_options *input = &options->input;
	const char *first = input->files.items[0];
	CLEANUP(free_memory)
	char *name = input->files.count > 1
			     ? format_text("%s and %zu more", first, input->files.count - 1)
			     : format_text("%s", first);
	struct document page = { name, .window = profile_options_window(input) };
	struct output_file file;
	struct error *error = load_page(input, &page) ?: open_output(options->output, &file);
	if (!error)
		error = close_output(&file, format->write_page(file.stream, &page, input->event,
							       options->with_source));
	profile_free(page.profile);
	timeline_close(page.timeline);
	return error;
}

static struct error *write_excerpt(const struct export_format *format, const char *path,
				   struct excerpt *excerpt)
{
	if (format->write_directory)
		return format->write_directory(path, excerpt);
	struct output_file file;
	return open_output(path, &file)
		       ?: close_output(&file, format->write_excerpt(file.stream, excerpt));
}

static struct error *export_timelines(const struct export_options *options,
				      const struct export_format *format)
{
	const struct profile_options *input = &options->input;
	if (input->filter.parts.count || input->filter.libraries || input->subtract_hooks)
		return error_new("--part, --libraries and --subtract-hooks are for sums, and %s is "
				 "a timeline",
				 format->name);
	CLEANUP(free_memory) char *purpose = format_text("--format=%s", format->name);
	CLEANUP(path_list_free) path_list files = { 0 };
	struct error *error = directory_expand(input->files.items, input->files.count, &files);
	CLEANUP(free_memory)
	struct timeline **timelines = allocate(files.count, sizeof(*timelines));
	for (size_t i = 0; i < files.count && !error; i++)
		error = load_trace(files.items[i], purpose, &input->splits, &timelines[i]);

	struct excerpt excerpt = { 0 };
	struct excerpt_options wanted = { profile_options_window(input), options->min_time,
					  options->most_calls, input->filter };
	error = error ?: excerpt_make(timelines, files.count, wanted, &excerpt)
		?: write_excerpt(format, options->output, &excerpt);
	if (!error)
		excerpt_report(&excerpt);
	excerpt_free(&excerpt);
	for (size_t i = 0; i < files.count; i++)
		timeline_close(timelines[i]);
	return error;
}

static struct error *check_output(const char *path, const struct export_format *format)
{
	if (!is_standard_output(path))
		return format->write_directory ? NULL : output_check(path);
	if (format->write_directory)
		return error_new("%s is a directory of files; name it with -o", format->name);
	return format->is_binary && isatty(STDOUT_FILENO)
		       ? error_new("%s is a binary format; name a file with -o", format->name)
		       : NULL;
}

// Or NULL. An extension wins over the beginning of a name, as in callgrind.out.svg.
static const struct export_format *format_of_file(const char *path)
{
	const char *name = text_ends_with(path, "/") ? path : text_base_name(path);
	CLEANUP(free_memory) char *lowered = text_lowered(name);
	for (size_t i = COUNT_OF(formats); i--;)
		if (text_matches_any(formats[i].files, lowered))
			return &formats[i];
	return NULL;
}

static struct error *choose_format(const struct export_options *options,
				   const struct export_format **format)
{
	if (!options->format) {
		*format = format_of_file(options->output);
		return *format ? NULL
			       : error_new("name a file such as -o flame.svg, or a format; "
					   "--format takes " FORMAT_NAMES);
	}
	for (*format = formats; *format < formats + COUNT_OF(formats); ++*format)
		if (strcmp((*format)->name, options->format) == 0)
			return NULL;
	return error_new("%s is no format; --format takes " FORMAT_NAMES, options->format);
}

static struct error *run(struct export_options *options)
{
	if (options->input.help) {
		print_help();
		return NULL;
	}
	const struct export_format *format;
	struct error *error = choose_format(options, &format);
	if (error)
		return error;
	if (!options->input.files.count)
		return error_new(
			"name a file to read: everycall export --format=FORMAT [-o FILE] FILE...");
	bool is_timeline = format->write_excerpt || format->write_directory;
	if (options->min_time && !is_timeline)
		return error_new("--min-time is for timelines, not for %s", format->name);
	if (options->with_source && !format->write_page)
		return error_new("--with-source is for html, not for %s", format->name);
	if (options->omits_inlined && !format->write_tree)
		return error_new("--no-inlined is for pprof, folded and svg, not for %s",
				 format->name);
	options->input.filter.shows_inlined = format->write_tree && !options->omits_inlined;
	if ((error = check_output(options->output, format)))
		return error;
	if (is_timeline)
		return export_timelines(options, format);
	return format->write_page ? export_page(options, format) : export_profile(options, format);
}

struct error *command_export(char **words, int *status)
{
	struct export_options options = { 0 };
	struct error *error = profile_options_parse(export_options, words, &options, &options.input)
				      ?: run(&options);
	profile_options_free(&options.input);
	*status = error ? *status : 0;
	return error;
}
