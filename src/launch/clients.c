#include "launch/clients.h"

#include "base/log.h"
#include "channel/session_tables.h"
#include "launch/daemon.h"
#include "launch/plan.h"
#include "launch/thread_pool.h"

#include <errno.h>
#include <pthread.h>

#define SECOND 1000000000L

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t client_ended = PTHREAD_COND_INITIALIZER;
static ARRAY_OF(const struct client *) live;
static size_t client_count; // Also of those that have retired.

static void free_client(struct client *client)
{
	shared_session_detach(&client->shared);
	free(client->images.items);
	process_free(client->process);
	free(client);
}

static void serve_in_thread(void *argument)
{
	struct client *client = argument;
	daemon_hold_life(&client->shared.session->collector_life);
	client->service->serve(client);
	free_client(client);

	pthread_mutex_lock(&lock);
	client_count--;
	pthread_cond_broadcast(&client_ended);
	pthread_mutex_unlock(&lock);
}

// Returns 0 or an errno value.
static int start_thread(struct client *client)
{
	pthread_mutex_lock(&lock);
	int failure = thread_pool_run(serve_in_thread, client);
	if (!failure) {
		ARRAY_ADD(live, client);
		client_count++;
	}
	pthread_mutex_unlock(&lock);
	return failure;
}

time_t clients_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

static void inherit(struct client *client, const struct client *parent)
{
	client->parent = parent;
	client->has_parents_ids = client->process->just_forked;
	for (size_t i = 0; client->process->just_forked && i < parent->images.count; i++)
		ARRAY_ADD(client->images, parent->images.items[i]);
	if (client->process->just_forked) {
		session_copy_tables(client->shared.session, parent->shared.session);
		plan_expect_objects(client, parent->expected_objects);
		client->code_key = parent->code_key;
	}
	if (client->service->settings->inherits_instrumentation)
		client->shared.session->settings.instrument_at_start =
			parent->shared.session->is_instrumented;
}

struct error *clients_start(const struct service *service, struct process *process,
			    struct shared_session shared, const struct client *parent)
{
	struct client *client = allocate(1, sizeof(*client));
	*client = (struct client){ service, process, shared, .prepared_fork = -1,
				   .start = clients_now() };
	if (parent)
		inherit(client, parent);
	else
		process->host_pid = process->pid;
	int failure = start_thread(client);
	if (!failure)
		return NULL;
	free_client(client);
	errno = failure;
	return error_from_errno("the collector cannot start a thread");
}

static struct error *attach_first_group(struct shared_session *shared,
					const struct slot_group *group)
{
	shared->session->groups[0] = *group;
	int failure = shared_session_attach_slots(shared, 1);
	if (!failure)
		return NULL;
	shared_session_detach(shared);
	errno = -failure;
	return error_from_errno("cannot attach shared memory (see `ulimit -v`)");
}

int clients_add(const struct client *parent, struct process *process, uid_t user,
		const struct slot_group *first_group)
{
	const struct service *service = parent->service;
	struct shared_session shared;
	struct error *error = shared_session_create(service->settings, user, &shared);
	if (!error && first_group)
		error = attach_first_group(&shared, first_group);
	if (error)
		process_free(process);
	else
		error = clients_start(service, process, shared, parent);
	if (!error)
		return shared.segment;
	log_error(error);
	return -1;
}

void clients_cancel(const struct client *parent, int segment)
{
	pthread_mutex_lock(&lock);
	ARRAY_FOR_EACH(client, live) {
		const struct shared_session *shared = &(*client)->shared;
		uint32_t untaken = SESSION_PREPARED;
		if ((*client)->parent == parent && shared->segment == segment &&
		    !shared_session_is_attached(shared))
			atomic_compare_exchange_strong(&shared->session->state, &untaken,
						       SESSION_CANCELLED);
	}
	pthread_mutex_unlock(&lock);
}

// A program that the first process ran before an exec may still be listed, and is no child.
static bool has_children(void)
{
	ARRAY_FOR_EACH(client, live)
		if (!process_is_first((*client)->process))
			return true;
	return false;
}

bool clients_retire(const struct client *client)
{
	pthread_mutex_lock(&lock);
	ARRAY_KEEP(other, live, *other != client);
	bool children_live = has_children();
	pthread_mutex_unlock(&lock);
	return children_live;
}

bool clients_wait_for_children(unsigned milliseconds)
{
	struct timespec deadline;
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	long nanoseconds = deadline.tv_nsec + milliseconds * 1000000L;
	deadline =
		(struct timespec){ deadline.tv_sec + nanoseconds / SECOND, nanoseconds % SECOND };
	pthread_mutex_lock(&lock);
	for (int status = 0; status == 0 && has_children();)
		status = pthread_cond_clockwait(&client_ended, &lock, CLOCK_MONOTONIC, &deadline);
	bool have_ended = !has_children();
	pthread_mutex_unlock(&lock);
	return have_ended;
}

void clients_wait_for_all(void)
{
	pthread_mutex_lock(&lock);
	while (client_count)
		pthread_cond_wait(&client_ended, &lock);
	pthread_mutex_unlock(&lock);
}
