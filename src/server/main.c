// everycall-view, which `everycall view` becomes once it has checked its options.
#include "base/log.h"
#include "base/text.h"
#include "formats/load.h"
#include "server/http.h"
#include "server/selection.h"
#include "symbols/pattern.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <unistd.h>

#define STATUS_BAD_INPUT 2

// An empty argument is one that was not given.
enum argument {
	PORT = 1,
	OPEN,
	QUIET,
	SUBTRACT_HOOKS,
	SLOWEST,
	FIRST_FILE,
};

static struct error *load_document(const char *path, bool subtract_hooks, struct document *out)
{
	*out = (struct document){ .name = strcmp(path, "-") == 0 ? "standard input" : path,
				  .window = WHOLE_TRACE,
				  .subtracts_hooks = subtract_hooks };
	struct load_options options = { .detail = FULL_DETAIL,
					.subtract_hooks = subtract_hooks,
					.kept_timeline = &out->timeline };
	return load_profile(&path, 1, &options, &out->profile);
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
		if (row->durations.count && pattern_try(&pattern, row->name) &&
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

static struct error *serve(struct viewer *viewer, char **arguments, const char *fragment)
{
	sigset_t endings;
	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigprocmask(SIG_BLOCK, &endings, NULL);
	struct http_server server;
	struct error *error = http_start(viewer, strtoul(arguments[PORT], NULL, 10), &server);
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
		if (*arguments[OPEN])
			open_browser(url);
		sigwait(&endings, &(int){ 0 });
	}
	http_stop(&server);
	return error;
}

static struct error *view(const struct document *old, const struct document *new, char **arguments)
{
	CLEANUP(viewer_close) struct viewer viewer;
	CLEANUP(free_memory) char *fragment = NULL;
	struct error *error = viewer_open(old, new, &viewer);
	if (!error && *arguments[SLOWEST])
		error = link_to_slowest(&viewer, arguments[SLOWEST], &fragment);
	return error ?: serve(&viewer, arguments, fragment ?: "");
}

int main(int argc, char **argv)
{
	int count = argc - FIRST_FILE;
	if (count < 1 || count > SIDES) {
		log_error(error_new("this program is started by everycall view"));
		return STATUS_BAD_INPUT;
	}
	log_set_quiet(*argv[QUIET]);
	struct document documents[SIDES] = { 0 };
	struct error *error = NULL;
	for (int i = 0; i < count && !error; i++)
		error = load_document(argv[FIRST_FILE + i], *argv[SUBTRACT_HOOKS], &documents[i]);
	error = error ?: view(count == SIDES ? &documents[OLD] : NULL, &documents[count - 1], argv);
	for (int i = 0; i < count; i++) {
		profile_free(documents[i].profile);
		timeline_close(documents[i].timeline);
	}
	if (!error)
		return 0;
	log_error(error);
	return STATUS_BAD_INPUT;
}
