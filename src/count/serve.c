#include "count/serve.h"

#include "base/log.h"
#include "count/arguments.h"
#include "count/choices.h"
#include "count/counts.h"
#include "count/dump.h"
#include "count/plan.h"
#include "count/process_files.h"
#include "count/read_ahead.h"
#include "count/run.h"
#include "count/run_summary.h"
#include "count/sink.h"
#include "count/steering.h"
#include "count/valgrind_log.h"
#include "launch/clients.h"
#include "launch/daemon.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// A child that was just told to end, such as a test's server, should be in the run's result. A
// sink's file waits longer for it than the summary does.
#define SINK_GRACE_MILLISECONDS 1000
#define SUMMARY_GRACE_MILLISECONDS 250

#define KILLED_ENDING \
	"was killed by SIGKILL; the last few instructions of each running thread are missing"

struct server {
	struct client *client;
	const struct count_config *config;
	struct mailbox *mailbox;
	struct account account;
	struct steering steering;
	struct read_ahead read_ahead;
	bool has_begun;
	char *unprofiled_path; // Of the child that was last let go; or NULL.
};

// Like Callgrind, the stand-in drops what ran before an exec.
static bool writes_before_exec(const struct server *server)
{
	return server->config->sink ||
	       (server->config->dialect == DIALECT_OWN && !server->client->process->just_forked);
}

static void leave_program(struct server *server, const char *path)
{
	const struct process *process = server->client->process;
	steering_stop(&server->steering);
	if (writes_before_exec(server)) {
		dump_before_exec(&server->account, path);
		return;
	}
	uint64_t cost = process->just_forked ? counts_total(&server->account) : 0;
	if (cost > UNPROFILED_WARNING_COST)
		log_warning("process %d ran %" PRIu64
			    " instructions between fork and exec, which no profile holds",
			    process->pid, cost);
}

static void note_unprofiled_first(const struct count_config *config, const char *path)
{
	if (config->settings.trace_children || config->quiet)
		return;
	// The stand-in prints no notes, and here it leaves no profile either.
	(config->dialect == DIALECT_OWN ? log_note : log_warning)(
		"the program goes on as %s; to profile that too, add --trace-children=yes", path);
}

static int64_t begin_exec(struct server *server)
{
	const char *path = server->mailbox->text;
	bool in_vfork_child = server->mailbox->exec.in_vfork_child;
	if (!in_vfork_child)
		leave_program(server, path);
	int64_t answer = client_answer(server->client, REQUEST_EXEC);
	free(take(server->unprofiled_path));
	if (answer >= 0)
		return answer;
	if (!in_vfork_child && process_is_first(server->client->process)) {
		note_unprofiled_first(server->config, path);
	} else {
		server->unprofiled_path = format_text("%s", path);
		run_summary_add_unprofiled_child(path, 1);
	}
	return answer;
}

static int64_t take_back_exec(struct server *server)
{
	if (!server->mailbox->exec_failed.in_vfork_child && writes_before_exec(server))
		dump_take_back(&server->account);
	CLEANUP(free_memory) char *unprofiled_path = take(server->unprofiled_path);
	if (unprofiled_path)
		run_summary_add_unprofiled_child(unprofiled_path, -1);
	return client_answer(server->client, REQUEST_EXEC_FAILED);
}

static char *describe_ending(int status)
{
	if (WIFEXITED(status))
		return format_text("exited with status %d", WEXITSTATUS(status));
	const char *name = sigabbrev_np(WTERMSIG(status));
	return name ? format_text("was killed by SIG%s", name)
		    : format_text("was killed by signal %d", WTERMSIG(status));
}

static void end_for_sink(const struct server *server)
{
	struct count_sink *sink = server->config->sink;
	int output_fd = server->account.output_fd;
	bool is_written = true;
	if (sink && process_is_first(server->client->process))
		is_written = sink_end_first_process(
			sink, output_fd, !clients_wait_for_children(SINK_GRACE_MILLISECONDS));
	else if (sink)
		is_written = sink_end_other_process(sink, output_fd);
	if (!is_written)
		run_add_lost_file(1);
}

// `ending` is NULL if there is to be no summary. Returns whether the run is over, and the collector
// is about to end as a child of this process.
static bool end_process(const struct server *server, const char *ending)
{
	const struct process *process = server->client->process;
	while (arguments_check_next())
		continue;
	process_files_close(process);
	if (!process_is_first(process)) {
		clients_retire(server->client);
		return false;
	}
	if (ending && !log_is_quiet() && !server->config->sink)
		run_summary_write(process, ending,
				  !clients_wait_for_children(SUMMARY_GRACE_MILLISECONDS));
	bool children_live = clients_retire(server->client);
	if (!children_live)
		choices_report_unmatched(server->config);
	daemon_release(STDERR_FILENO);
	daemon_release(DAEMON_OUTPUT_FD);
	return !children_live;
}

static void finish(struct server *server, enum request request)
{
	struct client *client = server->client;
	CLEANUP(free_memory) char *ending = NULL;
	if (request == REQUEST_FAIL) {
		client_answer(client, request);
	} else {
		ending = describe_ending(server->mailbox->exit.wait_status);
		dump_last_part(&server->account, ending, false);
		end_for_sink(server);
		valgrind_log_end(server->config, client->process, server->account.totals);
	}
	saved_code_close(&server->account.saved_code);
	bool is_last = end_process(server, ending);
	// A child keeps its own status, since its parent may act on it.
	bool tells_of_loss = process_is_first(client->process) && run_has_lost_files();
	shared_session_answer(&client->shared, (tells_of_loss ? EXIT_ANSWER_WRITE_FAILED : 0) |
						       (is_last ? EXIT_ANSWER_COLLECTOR_ENDS : 0));
	if (is_last)
		_exit(0);
}

// The engine catches every signal but SIGKILL, so that is what an unannounced end nearly always is.
static void finish_deserted(struct server *server)
{
	struct client *client = server->client;
	const struct session *session = client->shared.session;
	if (client_process_goes_on(client)) {
		clients_retire(client);
		return;
	}
	const char *ending = NULL;
	if (client->is_leaving) {
		ending = run_summary_has_children() ? "went on unprofiled" : NULL;
	} else if (session->state == SESSION_ACTIVE && session->count.scopes) {
		ending = KILLED_ENDING;
		dump_last_part(&server->account, ending, true);
	}
	end_for_sink(server);
	end_process(server, ending);
}

static int64_t answer(struct server *server, enum request request)
{
	struct account *account = &server->account;
	const struct mailbox *mailbox = server->mailbox;
	switch (request) {
	case REQUEST_ABSORB:
		server->read_ahead.fragments = 0;
		counts_absorb(account);
		counts_note_taken(account, ALL_SLOTS);
		return 0;
	case REQUEST_THREAD_END:
		dump_ending_thread(account, mailbox->thread_end.slot);
		counts_note_taken(account, mailbox->thread_end.slot);
		return 0;
	case REQUEST_DUMP:
		dump_and_zero(account, mailbox->dump);
		counts_note_taken(account, mailbox->dump.slot);
		return 0;
	case REQUEST_SKIP_OBJECT:
		return plan_skip_object(server->config, server->client, mailbox->text);
	case REQUEST_DESCRIBE:
		words_add(&account->descriptions, mailbox->text);
		return 0;
	case REQUEST_CHILD_STARTED:
		ARRAY_ADD(account->new_children, mailbox->child_started.pid);
		return 0;
	case REQUEST_FIND_CODE:
		return saved_code_find(&account->saved_code, server->client);
	case REQUEST_BEGIN_SAVING:
		return saved_code_begin_saving(&account->saved_code, server->client);
	case REQUEST_END_SAVING:
		saved_code_end_saving(&account->saved_code, server->client);
		return 0;
	case REQUEST_EXEC:
		return begin_exec(server);
	case REQUEST_EXEC_FAILED:
		return take_back_exec(server);
	default:
		return client_answer(server->client, request);
	}
}

static void serve_requests(struct server *server)
{
	struct client *client = server->client;
	for (enum request request; client_next_request(client, &request);) {
		// A forked child's first request is its parent's, before there is a child.
		if (request != REQUEST_NONE && client->shared.session->state == SESSION_ACTIVE &&
		    !server->has_begun) {
			valgrind_log_begin(server->config, client->process);
			server->has_begun = true;
		}
		if (request == REQUEST_EXIT || request == REQUEST_FAIL) {
			finish(server, request);
			return;
		}
		// A sink takes the whole run, so it cannot be steered.
		if (!client->is_leaving && !server->config->sink)
			steering_poll(&server->steering, client);
		if (request != REQUEST_NONE)
			shared_session_answer(&client->shared, answer(server, request));
		else
			read_ahead(&server->read_ahead, client, server->config);
		if (request == REQUEST_FIND_CODE)
			saved_code_restore_tables(&server->account.saved_code,
						  client->shared.session);
	}
	finish_deserted(server);
}

void serve_client(struct client *client, const struct count_config *config, int output_fd)
{
	struct server server = {
		.client = client,
		.config = config,
		.mailbox = &client->shared.session->mailbox,
		.account = account_open(client, config, output_fd),
		.steering = STEERING_INITIAL,
	};
	serve_requests(&server);
	steering_stop(&server.steering);
	free(server.unprofiled_path);
	account_close(&server.account);
}
