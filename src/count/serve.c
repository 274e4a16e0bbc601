#include "count/serve.h"

#include "base/log.h"
#include "base/text.h"
#include "count/collector.h"
#include "count/sink.h"
#include "count/steering.h"
#include "count/valgrind_log.h"
#include "launch/images.h"
#include "trace/hooks.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define FINAL_TRIGGER "Program termination"

// A process that was just told to end, such as a test's server, should be in a sink's first file.
#define GRACE_SECONDS 1

struct server {
	struct client *client;
	struct mailbox *mailbox;
	uint32_t prepared_fragments; // Those whose lines have been read ahead.
	bool has_begun, write_failed;
	struct steering steering;

	// An exec is under way: what was written for it, and whether its program is followed.
	bool is_leaving, is_followed;
	word_list exec_files;
};

static int64_t plan(struct server *server)
{
	struct client *client = server->client;
	struct plan_request request = server->mailbox->plan;
	const char *path = server->mailbox->text;
	struct image *image = *path ? images_of_file(client->process->pid, request.fd, path,
						     request.inode, client->config)
				    : images_of_vdso();
	return plan_mapping(client->config, client->shared.session, &client->images, image,
			    request.address, request.file_offset);
}

static bool is_wanted(const struct count_config *config, const char *path,
		      const struct process *process)
{
	if (config->skipped_children && text_matches_any(config->skipped_children, path))
		return false;
	for (size_t i = 1; config->skipped_by_argument && i < process->command.count; i++)
		if (text_matches_any(config->skipped_by_argument, process->command.items[i]))
			return false;
	return true;
}

static bool program_has_hooks(const struct process *process, const char *path)
{
	CLEANUP(free_memory) char *whole = format_text("/proc/%d/cwd/%s", process->pid, path);
	return hooks_are_in(*path == '/' ? path : whole);
}

static void write_before_exec(struct server *server, const char *path)
{
	struct client *client = server->client;
	struct process *process = client->process;
	server->is_leaving = true;
	steering_stop(&server->steering);
	if (!process->just_forked || client->config->sink) {
		CLEANUP(free_memory) char *trigger = format_text("execve %s", path);
		dump_process(client,
			     &(struct dump_request){
				     .trigger = trigger, .numbered = true, .apart = true },
			     &server->exec_files);
		process->parts++;
		return;
	}
	uint64_t cost = dump_recent_cost(client);
	ARRAY_FOR_EACH(profile, client->absorbed)
		cost += *profile ? profile_total(*profile, INSTRUCTIONS) : 0;
	if (cost > UNPROFILED_WARNING_COST)
		log_warning("process %d ran %" PRIu64
			    " instructions between fork and exec, which no profile holds",
			    process->pid, cost);
}

static int64_t begin_exec(struct server *server)
{
	const struct client *client = server->client;
	const struct mailbox *mailbox = server->mailbox;
	const char *path = mailbox->text;
	bool in_vfork_child = mailbox->exec.in_vfork_child, can_profile = mailbox->exec.can_profile;
	if (!in_vfork_child)
		write_before_exec(server, path);
	if (!in_vfork_child && process_is_first(client->process) && !client->config->trace_children)
		log_note("the program goes on as %s; to profile that too, add --trace-children=yes",
			 path);

	struct process *next = process_replacing(client->process, path + strlen(path) + 1,
						 path + mailbox->exec.environment_offset,
						 path + mailbox->text_size);
	next->pid = mailbox->exec.pid;
	bool has_hooks =
		can_profile && client->config->yields_to_hooks && program_has_hooks(next, path);
	if (has_hooks || !can_profile || !is_wanted(client->config, path, next)) {
		process_free(next);
		return has_hooks ? EXEC_WITH_HOOKS : EXEC_UNPROFILED;
	}
	if (in_vfork_child)
		process_renumber(next);
	int segment = collector_add(next, mailbox->exec.user, NULL);
	server->is_followed |= segment >= 0 && !in_vfork_child;
	return segment;
}

static void forget_exec_files(struct server *server, bool remove)
{
	ARRAY_FOR_EACH(file, server->exec_files) {
		struct stat status;
		if (remove && server->client->output_fd < 0 && stat(*file, &status) == 0 &&
		    S_ISREG(status.st_mode))
			unlink(*file);
		free(*file);
	}
	server->exec_files.count = 0;
}

static void take_back_exec(struct server *server)
{
	struct process *process = server->client->process;
	if (server->mailbox->exec_failed.answer >= 0)
		collector_cancel(server->mailbox->exec_failed.answer);
	if (server->mailbox->exec_failed.in_vfork_child)
		return;
	forget_exec_files(server, true);
	if (server->client->config->sink)
		dump_to_sink(server->client, false, -1);
	process->parts -= !process->just_forked;
	server->is_leaving = server->is_followed = false;
}

static char *describe_ending(int status)
{
	if (WIFEXITED(status))
		return format_text("exited with status %d", WEXITSTATUS(status));
	const char *name = sigabbrev_np(WTERMSIG(status));
	return name ? format_text("was killed by SIG%s", name)
		    : format_text("was killed by signal %d", WTERMSIG(status));
}

static bool end_for_sink(const struct client *client)
{
	struct count_sink *sink = client->config->sink;
	if (!sink)
		return true;
	if (!process_is_first(client->process))
		return sink_end_other_process(sink, client->output_fd);
	bool others_live = !collector_wait_for_others(GRACE_SECONDS);
	return sink_end_first_process(sink, client->output_fd, others_live);
}

static void finish(struct server *server, enum request request)
{
	struct client *client = server->client;
	if (request == REQUEST_FAIL) {
		log_error(error_new("%s", server->mailbox->text));
	} else {
		CLEANUP(free_memory)
		char *ending = describe_ending(server->mailbox->exit.wait_status);
		server->write_failed |= !dump_process(
			client, &(struct dump_request){ FINAL_TRIGGER, ending }, NULL);
		server->write_failed |= !end_for_sink(client);
		valgrind_log_end(client->config, client->process, client->totals);
	}
	bool is_last = collector_retire(client, false);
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
	if (!server->is_leaving && session->state == SESSION_ACTIVE && session->count.fragments) {
		struct dump_request request = { FINAL_TRIGGER,
						"was killed by SIGKILL; the last few instructions "
						"of each running thread are missing",
						.killed = true };
		dump_process(client, &request, NULL);
	}
	bool process_goes_on = server->is_followed || session->state == SESSION_CANCELLED;
	if (!process_goes_on)
		end_for_sink(client);
	collector_retire(client, process_goes_on);
}

static int64_t answer(struct server *server, enum request request)
{
	struct client *client = server->client;
	const struct mailbox *mailbox = server->mailbox;
	switch (request) {
	case REQUEST_PLAN:
		return plan(server);
	case REQUEST_ATTACH_SLOTS:
		return shared_session_attach_slots(&client->shared,
						   mailbox->attach_slots.group_count);
	case REQUEST_ABSORB:
		server->prepared_fragments = 0;
		return dump_absorb(client);
	case REQUEST_THREAD_END:
		server->write_failed |= !dump_thread(client, mailbox->thread_end.slot);
		return 0;
	case REQUEST_DUMP:
		server->write_failed |= !dump_and_zero(client, mailbox->dump.cause,
						       mailbox->dump.slot, mailbox->dump.scope);
		return 0;
	case REQUEST_SKIP_OBJECT:
		return plan_skip_object(client->config, client->shared.session, &client->images,
					server->mailbox->text);
	case REQUEST_DESCRIBE:
		words_add(&client->process->descriptions, server->mailbox->text);
		return 0;
	case REQUEST_FORK:
		return collector_add(process_forked(client->process), mailbox->fork.user, client);
	case REQUEST_EXEC:
		return begin_exec(server);
	case REQUEST_EXEC_FAILED:
		take_back_exec(server);
		return 0;
	default:
		log_warning("%s", server->mailbox->text);
		return 0;
	}
}

static bool prepare(const struct client *client, struct image *image, uint64_t address)
{
	struct count_sink *sink = client->config->sink;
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
		    !prepare(client, client->images.items[fragment.object],
			     fragment.address - session->objects[fragment.object].bias))
			return;
	}
}

void serve_session(struct client *client)
{
	struct session *session = client->shared.session;
	struct server server = { client, &session->mailbox, .steering = STEERING_INITIAL };
	for (;;) {
		enum request request = shared_session_wait(&client->shared);
		bool deserted = request == REQUEST_NONE &&
				shared_session_is_deserted(&client->shared, client->process->pid);
		client->process->pid = session->pid ?: client->process->pid;
		if (deserted) {
			finish_deserted(&server);
			break;
		}
		// A forked child's first request is its parent's, before there is a child.
		if (request != REQUEST_NONE && session->state == SESSION_ACTIVE &&
		    !server.has_begun) {
			valgrind_log_begin(client->config, client->process);
			server.has_begun = true;
		}
		if (request == REQUEST_EXIT || request == REQUEST_FAIL) {
			finish(&server, request);
			break;
		}
		// A sink takes the whole run, so it cannot be steered.
		if (!server.is_leaving && !client->config->sink)
			steering_poll(&server.steering, client);
		if (request != REQUEST_NONE)
			shared_session_answer(&client->shared, answer(&server, request));
		else
			read_ahead(&server);
	}
	steering_stop(&server.steering);
	forget_exec_files(&server, false);
	free(server.exec_files.items);
}
