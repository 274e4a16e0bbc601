#include "launch/client.h"

#include "base/log.h"
#include "launch/clients.h"
#include "launch/images.h"
#include "launch/plan.h"
#include "launch/proc_stat.h"

#include <string.h>

bool client_next_request(struct client *client, enum request *request)
{
	*request = shared_session_wait(&client->shared);
	bool is_deserted = *request == REQUEST_NONE &&
			   shared_session_is_deserted(&client->shared, client->process->pid);
	client->process->pid = client->shared.session->pid ?: client->process->pid;
	return !is_deserted;
}

static int64_t plan(struct client *client, const struct mailbox *mailbox)
{
	struct plan_request request = mailbox->plan;
	const char *path = mailbox->text;
	struct image *image =
		*path ? images_of_file(client->process->pid, request.fd, path, request.inode)
		      : images_of_vdso();
	return plan_mapping(client, image, request.address, request.file_offset);
}

static int64_t begin_exec(struct client *client, const struct mailbox *mailbox)
{
	const char *path = mailbox->text;
	bool in_vfork_child = mailbox->exec.in_vfork_child;
	client->is_leaving |= !in_vfork_child;
	struct process *next = process_replacing(client->process, path + strlen(path) + 1,
						 path + mailbox->exec.environment_offset,
						 path + mailbox->text_size);
	next->pid = mailbox->exec.pid;
	enum exec_choice choice = mailbox->exec.can_profile
					  ? client->service->choose_exec(next, path)
					  : EXEC_UNPROFILED;
	if (choice != EXEC_FOLLOWED) {
		process_free(next);
		return choice;
	}
	if (in_vfork_child)
		process_renumber(next);
	int segment = clients_add(client->service, next, mailbox->exec.user, NULL);
	client->is_followed |= segment >= 0 && !in_vfork_child;
	return segment;
}

static void take_back_exec(struct client *client, const struct mailbox *mailbox)
{
	if (mailbox->exec_failed.answer >= 0)
		clients_cancel(mailbox->exec_failed.answer);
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
		return proc_stat_read(client->process->pid, mailbox->thread_state.thread_id).state;
	case REQUEST_FORK:
		return clients_add(client->service, process_forked(client->process),
				   mailbox->fork.user, &client->images);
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
