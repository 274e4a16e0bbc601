#include "cli/commands.h"

#include "base/log.h"
#include "base/own_file.h"
#include "cli/options.h"
#include "formats/load.h"

#include <inttypes.h>
#include <unistd.h>

struct view_options {
	uint64_t port;
	const char *slowest;
	bool no_open, subtract_hooks, quiet, help;
	text_list files;
};

#define FIELD(type, field) OPTION_FIELD(type, struct view_options, field)

static const struct option_spec view_options[] = {
	{ "port", FIELD(OPTION_SIZE, port), .argument = "N", .initial = "0",
	  .help = "Listen on this port of 127.0.0.1; 0 takes a free one." },
	{ "no-open", FIELD(OPTION_FLAG, no_open),
	  .help = "Print the address, and open no browser." },
	{ "slowest", FIELD(OPTION_TEXT, slowest), .argument = "PATTERN",
	  .help = "Open a trace on the slowest call of these functions." },
	{ "subtract-hooks", FIELD(OPTION_FLAG, subtract_hooks),
	  .help = "Traces: take out the measured cost of recording." },
	{ "quiet", FIELD(OPTION_FLAG, quiet), .letter = 'q',
	  .help = "Print only the address, warnings and errors." },
	{ "help", FIELD(OPTION_FLAG, help), .letter = 'h', .help = "Print this text." },
	{ 0 },
};

static void free_options(struct view_options *options)
{
	free(options->files.items);
}

// server/main.c reads these arguments.
static struct error *become_server(const struct view_options *options, const char *first,
				   const char *second)
{
	char path[PATH_MAX];
	struct error *error = own_file_find("everycall-view", "libexec/everycall", path);
	if (error)
		return error;
	CLEANUP(free_memory) char *port = format_text("%" PRIu64, options->port);
	execl(path, path, port, options->no_open ? "" : "open", options->quiet ? "quiet" : "",
	      options->subtract_hooks ? "subtract" : "", options->slowest ?: "", first, second,
	      NULL);
	return error_from_errno("cannot run %s", path);
}

struct error *command_view(char **words, int *status)
{
	CLEANUP(free_options) struct view_options options = { 0 };
	struct error *error = options_parse_all(view_options, words, &options, &options.files);
	if (error)
		return error;
	if (options.help) {
		puts("Usage: everycall view [OPTIONS] [FILE [NEW]]\n\nOpens a profile or a trace "
		     "in a "
		     "browser, and serves it until Ctrl+C. Two files are\ncompared. With none, it "
		     "takes "
		     "the newest in this directory.\n");
		options_print_help(stdout, view_options);
		*status = 0;
		return NULL;
	}
	if (options.files.count > 2)
		return error_new(
			"view takes one file, or two to compare; add files up with everycall "
			"export --format=callgrind");
	if (options.port > UINT16_MAX)
		return error_new("--port takes a number up to %u", UINT16_MAX);
	log_set_quiet(options.quiet);
	if (options.files.count)
		return become_server(&options, options.files.items[0],
				     options.files.count == 2 ? options.files.items[1] : NULL);
	CLEANUP(free_memory) char *newest = NULL;
	return load_find_newest(&newest) ?: become_server(&options, newest, NULL);
}
