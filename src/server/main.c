// everycall-view, which `everycall view` becomes.
#include "base/log.h"
#include "base/options.h"
#include "base/text.h"
#include "formats/directory.h"
#include "formats/load.h"
#include "profile/name_match.h"
#include "server/http.h"
#include "server/selection.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <unistd.h>

#define STATUS_BAD_INPUT 2

struct view_options {
	uint64_t port;
	const char *slowest;
	text_list source_directories, files;
	struct trace_splits splits;
	bool no_open, subtract_hooks, quiet, help;
};

#define FIELD(kind, field) OPTION_FIELD(OPTION_##kind, struct view_options, field)

static const struct option_spec view_options[] = {
	{ "port", FIELD(SIZE, port), .argument = "N", .initial = "0",
	  .help = "Listen on this port of 127.0.0.1; 0 takes a free one." },
	{ "no-open", FIELD(FLAG, no_open), .help = "Print the address, and open no browser." },
	{ "slowest", FIELD(TEXT, slowest), .argument = "PATTERN",
	  .help = "Traces: open on the slowest call of these functions." },
	TRACE_SPLIT_OPTIONS(struct view_options, splits),
	{ "subtract-hooks", FIELD(FLAG, subtract_hooks),
	  .help = "Traces: take out the measured cost of recording." },
	{ "source-dir", FIELD(LIST, source_directories), .argument = "DIRECTORY",
	  .help = "Look there for source that has moved; repeatable." },
	{ "quiet", FIELD(FLAG, quiet), .letter = 'q',
	  .help = "Print only the address, warnings and errors." },
	{ "help", FIELD(FLAG, help), .letter = 'h', .help = "Print this text." },
	{ 0 },
};

static void print_help(void)
{
	puts("Usage: everycall view [OPTIONS] [FILE [NEW]]\n\n"
	     "Opens a profile or a trace in a browser, and serves it until Ctrl+C. Two files are\n"
	     "compared. With none, it takes the newest in this directory.\n");
	options_print_help(stdout, view_options);
	puts("\nExample: everycall view --slowest=draw_frame everycall.trace");
}

static struct error *load_document(const struct view_options *options, const char *path,
				   struct document *out)
{
	*out = (struct document){ .name = strcmp(path, "-") == 0 ? "standard input" : path,
				  .window = WHOLE_TRACE,
				  .subtracts_hooks = options->subtract_hooks,
				  .source_directories = options->source_directories };
	struct load_options wanted = { .detail = FULL_DETAIL,
				       .splits = &options->splits,
				       .subtract_hooks = options->subtract_hooks,
				       .offers_all = true,
				       .kept_timeline = &out->timeline };
	return load_profile(&path, 1, &wanted, &out->profile);
}

// The end of an address that opens the timeline on the slowest call of the matching functions.
static struct error *link_to_slowest(struct viewer *viewer, const char *text, char **fragment)
{
	if (!viewer->documents[NEW].timeline)
		return error_new("--slowest needs a trace, and %s is none",
				 viewer->documents[NEW].name);
	struct filters nothing = filters_none(viewer);
	struct selection *selection;
	struct error *error = selection_find(viewer, &nothing, &selection);
	if (error)
		return error;
	const struct selected_side *side = &selection->sides[NEW];
	const struct row *slowest = NULL;
	struct pattern pattern = { text };
	ARRAY_FOR_EACH(row, side->graph->rows)
		if (row->durations.count && name_try(&pattern, row->name, row->object) &&
		    (!slowest || row->durations.greatest > slowest->durations.greatest))
			slowest = row;
	pattern_finish(&pattern, "--slowest");
	if (slowest)
		*fragment = format_text("#view=timeline&fn=%u&call=slowest",
					side->id_of_row[slowest - side->graph->rows.items]);
	return NULL;
}

// The browser gets a session of its own, so that Ctrl+C leaves it running.
static void open_browser(const char *url)
{
	const char *named = getenv("BROWSER"), *browser = named && *named ? named : "xdg-open";
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	int failure = posix_spawnp(NULL, browser, &actions, &attributes,
				   (char *[]){ (char *)browser, (char *)url, NULL }, environ);
	if (failure)
		log_warning("cannot run %s (%s); open the address yourself", browser,
			    strerror(failure));
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
}

static struct error *serve(const struct view_options *options, struct viewer *viewer,
			   const char *fragment)
{
	sigset_t endings;
	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigprocmask(SIG_BLOCK, &endings, NULL);
	struct http_server server;
	struct error *error = http_start(viewer, options->port, &server);
	if (error)
		return error;

	CLEANUP(free_memory)
	char *url = format_text("http://127.0.0.1:%u/%s/%s", server.port, server.token, fragment);
	if (puts(url) == EOF || fflush(stdout) != 0) {
		error = error_from_errno("cannot print the address");
	} else {
		if (getenv("SSH_CONNECTION"))
			log_note("to open this from your own machine: ssh -L %u:127.0.0.1:%u HOST",
				 server.port, server.port);
		log_note("serving until Ctrl+C");
		if (!options->no_open)
			open_browser(url);
		sigwait(&endings, &(int){ 0 });
	}
	http_stop(&server);
	return error;
}

static struct error *view_documents(const struct view_options *options, const struct document *old,
				    const struct document *new)
{
	CLEANUP(viewer_close) struct viewer viewer;
	CLEANUP(free_memory) char *fragment = NULL;
	struct error *error = viewer_open(old, new, &viewer);
	if (!error && options->slowest)
		error = link_to_slowest(&viewer, options->slowest, &fragment);
	return error ?: serve(options, &viewer, fragment ?: "");
}

static struct error *view_files(const struct view_options *options, const char **paths,
				size_t count)
{
	struct document documents[SIDES] = { 0 };
	struct error *error = NULL;
	for (size_t i = 0; i < count && !error; i++)
		error = load_document(options, paths[i], &documents[i]);
	error = error
			?: view_documents(options, count == SIDES ? &documents[OLD] : NULL,
					  &documents[count - 1]);
	for (size_t i = 0; i < count; i++) {
		profile_free(documents[i].profile);
		timeline_close(documents[i].timeline);
	}
	return error;
}

static struct error *run(const struct view_options *options)
{
	if (options->help) {
		print_help();
		return NULL;
	}
	if (options->files.count > SIDES)
		return error_new("view takes one file or directory, or two to compare; add files "
				 "up with everycall export --format=callgrind");
	if (options->port > UINT16_MAX)
		return error_new("--port takes a number up to %u", UINT16_MAX);
	log_set_quiet(options->quiet);
	if (options->files.count)
		return view_files(options, options->files.items, options->files.count);
	CLEANUP(free_memory) char *newest = NULL;
	return directory_find_newest(&newest) ?: view_files(options, (const char *[]){ newest }, 1);
}

int main(int argc, char **argv)
{
	mallopt(M_ARENA_MAX, 1); // The serving thread reuses the memory that loading has freed.
	struct view_options options = { 0 };
	struct error *error =
		options_parse_all(view_options, argv + (argc > 0), &options, &options.files)
			?: run(&options);
	free(options.files.items);
	trace_splits_free(&options.splits);
	free(options.source_directories.items);
	if (!error)
		return 0;
	log_error(error);
	return STATUS_BAD_INPUT;
}
