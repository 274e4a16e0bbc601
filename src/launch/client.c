#include "launch/client.h"

#include "base/log.h"
#include "launch/clients.h"
#include "launch/host_pid.h"
#include "launch/images.h"
#include "launch/plan.h"
#include "launch/proc_stat.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

// How long a session waits for a process that the collector cannot see.
#define PATIENCE_SECONDS 30

// Whether its ids mean the same to the collector.
static bool shares_pid_namespace(const struct process *process)
{
	return process->host_pid == process->pid;
}

static void learn_ids(struct client *client)
{
	const struct session *session = client->shared.session;
	struct process *process = client->process;
	int pid = session->pid;
	if (pid <= 0)
		return;
	if (client->has_parents_ids)
		process->host_pid =
			shares_pid_namespace(process) && session->parent_pid == process->pid
				? pid
				: host_pid_of_child(process, pid, client->shared.segment);
	client->has_parents_ids = false;
	process->pid = pid;
}

static bool may_still_come(const struct client *client)
{
	if (client->process->host_pid)
		return kill(client->process->host_pid, 0) == 0 || errno != ESRCH;
	return clients_now() - client->start < PATIENCE_SECONDS;
}

static bool is_deserted(const struct client *client)
{
	enum session_state state = client->shared.session->state;
	if (state == SESSION_CANCELLED)
		return true;
	return !shared_session_is_attached(&client->shared) &&
	       (state == SESSION_ACTIVE || !may_still_come(client));
}

bool client_next_request(struct client *client, enum request *request)
{
	*request = shared_session_wait(&client->shared);
	bool has_left = *request == REQUEST_NONE && is_deserted(client);
	learn_ids(client);
	if (has_left && !client->is_leaving)
		shared_session_remove_orphan(&client->shared, client->process->pid);
	// The engine makes no other request during a fork, so by now the fork is over.
	if (client->prepared_fork >= 0 && (*request != REQUEST_NONE || has_left)) {
		clients_cancel(client, client->prepared_fork);
		client->prepared_fork = -1;
	}
	return !has_left;
}

static int64_t plan(struct client *client, const struct mailbox *mailbox)
{
	struct plan_request request = mailbox->plan;
	const char *path = mailbox->text;
	struct image *image =
		*path ? images_of_file(client->process->host_pid, request.fd, path, request.inode)
		      : images_of_vdso();
	return plan_mapping(client, image, request.address, request.file_offset);
}

static char thread_state(const struct process *process, int thread_id)
{
	return shares_pid_namespace(process) ? proc_stat_read(process->pid, thread_id).state : 0;
}

static int64_t begin_fork(struct client *client, const struct mailbox *mailbox)
{
	client->prepared_fork = clients_add(client, process_forked(client->process),
					    mailbox->fork.user, &mailbox->fork.first_group);
	return client->prepared_fork;
}

// The program may have written anything to the mailbox, so the offsets are kept inside its text.
static struct process *next_program(const struct client *client, const struct mailbox *mailbox)
{
	const char *text = mailbox->text;
	size_t size = mailbox->text_size, environment = mailbox->exec.environment_offset;
	size = MIN(size, sizeof(mailbox->text));
	struct process *next = process_replacing(client->process, text + strnlen(text, size) + 1,
						 text + MIN(environment, size), text + size);
	if (mailbox->exec.in_vfork_child) {
		next->pid = mailbox->exec.pid;
		next->host_pid =
			host_pid_of_child(client->process, next->pid, client->shared.segment);
	}
	return next;
}

static int64_t begin_exec(struct client *client, const struct mailbox *mailbox)
{
	bool in_vfork_child = mailbox->exec.in_vfork_child;
	client->is_leaving |= !in_vfork_child;
	if (!mailbox->exec.can_profile)
		return EXEC_UNPROFILED;
	struct process *next = next_program(client, mailbox);
	enum exec_choice choice = client->service->choose_exec(next, mailbox->text);
	if (choice != EXEC_FOLLOWED) {
		process_free(next);
		return choice;
	}
	if (in_vfork_child)
		process_renumber(next);
	int segment = clients_add(client, next, mailbox->exec.user, NULL);
	client->is_followed |= segment >= 0 && !in_vfork_child;
	return segment;
}

static void take_back_exec(struct client *client, const struct mailbox *mailbox)
{
	if (mailbox->exec_failed.answer >= 0)
		clients_cancel(client, mailbox->exec_failed.answer);
	if (!mailbox->exec_failed.in_vfork_child)
		client->is_leaving = client->is_followed = false;
}

int64_t client_answer(struct client *client, enum request request)
{
	const struct mailbox *mailbox = &client->shared.session->mailbox;
	switch (request) {
	case REQUEST_PLAN:
		return plan(client, mailbox);
	case REQUEST_ATTACH_SLOTS:
		return shared_session_attach_slots(&client->shared,
						   mailbox->attach_slots.group_count);
	case REQUEST_THREAD_STATE:
		return thread_state(client->process, mailbox->thread_state.thread_id);
	case REQUEST_FORK:
		return begin_fork(client, mailbox);
	case REQUEST_EXEC:
		return begin_exec(client, mailbox);
	case REQUEST_EXEC_FAILED:
		take_back_exec(client, mailbox);
		return 0;
	case REQUEST_WARN:
		log_warning("%s", mailbox->text);
		return 0;
	case REQUEST_FAIL:
		log_error(error_new("%s", mailbox->text));
		return 0;
	default:
		return 0;
	}
}

bool client_process_goes_on(const struct client *client)
{
	return client->is_followed || client->shared.session->state == SESSION_CANCELLED;
}
