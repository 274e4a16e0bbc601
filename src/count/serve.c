#include "count/serve.h"

#include "base/log.h"
#include "count/choices.h"
#include "count/columns.h"
#include "count/dump.h"
#include "count/plan.h"
#include "count/sink.h"
#include "count/steering.h"
#include "count/valgrind_log.h"
#include "launch/clients.h"
#include "launch/daemon.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define FINAL_TRIGGER "Program termination"

// A process that was just told to end, such as a test's server, should be in a sink's first file.
#define GRACE_SECONDS 1

struct server {
	struct client *client;
	const struct count_config *config;
	struct mailbox *mailbox;
	struct account account;
	struct steering steering;
	uint32_t prepared_fragments; // Those whose lines have been read ahead.
	bool has_begun, write_failed;
	word_list exec_files; // Written for the exec that is under way.
};

static void write_before_exec(struct server *server, const char *path)
{
	struct account *account = &server->account;
	struct process *process = server->client->process;
	steering_stop(&server->steering);
	if (!process->just_forked || server->config->sink) {
		CLEANUP(free_memory) char *trigger = format_text("execve %s", path);
		struct dump_request request = { trigger, .numbered = true, .apart = true };
		dump_process(account, &request, &server->exec_files);
		process->parts++;
		return;
	}
	uint64_t cost = dump_recent_cost(account);
	ARRAY_FOR_EACH(profile, account->absorbed)
		cost += *profile ? profile_total(*profile, INSTRUCTIONS) : 0;
	if (cost > UNPROFILED_WARNING_COST)
		log_warning("process %d ran %" PRIu64
			    " instructions between fork and exec, which no profile holds",
			    process->pid, cost);
}

static void begin_exec(struct server *server)
{
	const char *path = server->mailbox->text;
	if (server->mailbox->exec.in_vfork_child)
		return;
	write_before_exec(server, path);
	if (process_is_first(server->client->process) && !server->config->settings.trace_children)
		log_note("the program goes on as %s; to profile that too, add --trace-children=yes",
			 path);
}

static void take_back_exec(struct server *server)
{
	struct process *process = server->client->process;
	if (server->mailbox->exec_failed.in_vfork_child)
		return;
	ARRAY_FOR_EACH(file, server->exec_files) {
		struct stat status;
		if (server->account.output_fd < 0 && stat(*file, &status) == 0 &&
		    S_ISREG(status.st_mode))
			unlink(*file);
	}
	words_clear(&server->exec_files);
	if (server->config->sink)
		dump_to_sink(&server->account, false, -1);
	process->parts -= !process->just_forked;
}

static char *describe_ending(int status)
{
	if (WIFEXITED(status))
		return format_text("exited with status %d", WEXITSTATUS(status));
	const char *name = sigabbrev_np(WTERMSIG(status));
	return name ? format_text("was killed by SIG%s", name)
		    : format_text("was killed by signal %d", WTERMSIG(status));
}

static bool end_for_sink(const struct server *server)
{
	struct count_sink *sink = server->config->sink;
	if (!sink)
		return true;
	if (!process_is_first(server->client->process))
		return sink_end_other_process(sink, server->account.output_fd);
	bool children_live = !clients_wait_for_children(GRACE_SECONDS);
	return sink_end_first_process(sink, server->account.output_fd, children_live);
}

// Returns whether the run is over, and the collector is about to end as a child of this process.
static bool retire(const struct server *server, bool process_goes_on)
{
	bool children_live = clients_retire(server->client);
	if (!process_is_first(server->client->process) || process_goes_on)
		return false;
	if (!children_live)
		choices_report_unmatched(server->config);
	daemon_release(STDERR_FILENO);
	daemon_release(DAEMON_OUTPUT_FD);
	return !children_live;
}

static void finish(struct server *server, enum request request)
{
	struct client *client = server->client;
	if (request == REQUEST_FAIL) {
		client_answer(client, request);
	} else {
		CLEANUP(free_memory)
		char *ending = describe_ending(server->mailbox->exit.wait_status);
		struct dump_request last = { FINAL_TRIGGER, ending };
		server->write_failed |= !dump_process(&server->account, &last, NULL);
		server->write_failed |= !end_for_sink(server);
		valgrind_log_end(server->config, client->process, server->account.totals);
	}
	bool is_last = retire(server, false);
	shared_session_answer(&client->shared,
			      (server->write_failed ? EXIT_ANSWER_WRITE_FAILED : 0) |
				      (is_last ? EXIT_ANSWER_COLLECTOR_ENDS : 0));
	if (is_last)
		_exit(0);
}

// The engine catches every signal but SIGKILL, so that is what an unannounced end nearly always is.
static void finish_deserted(struct server *server)
{
	struct client *client = server->client;
	const struct session *session = client->shared.session;
	if (!client->is_leaving && session->state == SESSION_ACTIVE && session->count.fragments) {
		struct dump_request request = { FINAL_TRIGGER,
						"was killed by SIGKILL; the last few instructions "
						"of each running thread are missing",
						.killed = true };
		dump_process(&server->account, &request, NULL);
	}
	bool process_goes_on = client_process_goes_on(client);
	if (!process_goes_on)
		end_for_sink(server);
	retire(server, process_goes_on);
}

static int64_t answer(struct server *server, enum request request)
{
	struct account *account = &server->account;
	const struct mailbox *mailbox = server->mailbox;
	switch (request) {
	case REQUEST_ABSORB:
		server->prepared_fragments = 0;
		return dump_absorb(account);
	case REQUEST_THREAD_END:
		server->write_failed |= !dump_thread(account, mailbox->thread_end.slot);
		return 0;
	case REQUEST_DUMP:
		server->write_failed |= !dump_and_zero(account, mailbox->dump.cause,
						       mailbox->dump.slot, mailbox->dump.scope);
		return 0;
	case REQUEST_SKIP_OBJECT:
		return plan_skip_object(server->config, server->client, mailbox->text);
	case REQUEST_DESCRIBE:
		words_add(&server->client->process->descriptions, mailbox->text);
		return 0;
	case REQUEST_EXEC:
		begin_exec(server);
		return client_answer(server->client, request);
	case REQUEST_EXEC_FAILED:
		take_back_exec(server);
		return client_answer(server->client, request);
	default:
		return client_answer(server->client, request);
	}
}

static bool prepare(struct count_sink *sink, struct image *image, uint64_t address)
{
	return sink ? sink_prepare(sink, image, address) : image_prepare_line(image, address);
}

// Reads the lines of new code while the program runs, so that it need not wait for them at its end.
static void read_ahead(struct server *server)
{
	const struct client *client = server->client;
	const struct session *session = client->shared.session;
	for (; server->prepared_fragments < session->count.fragments &&
	       server->mailbox->request == REQUEST_NONE;
	     server->prepared_fragments++) {
		struct fragment fragment = session->fragments[server->prepared_fragments];
		if (fragment.object &&
		    !prepare(server->config->sink, client->images.items[fragment.object],
			     fragment.address - session->objects[fragment.object].bias))
			return;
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
			read_ahead(server);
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
	words_clear(&server.exec_files);
	account_close(&server.account);
}
