#include "count/collector.h"

#include "base/log.h"
#include "count/choices.h"
#include "count/serve.h"
#include "count/sink.h"
#include "launch/daemon.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#define THREAD_STACK_SIZE (8ul << 20)

static struct collector_setup *setup;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t thread_ended = PTHREAD_COND_INITIALIZER;
static ARRAY_OF(const struct client *) live;
static size_t thread_count;

static void *serve_thread(void *argument)
{
	struct client *client = argument;
	serve_session(client);
	shared_session_detach(&client->shared);
	ARRAY_FOR_EACH(profile, client->absorbed)
		profile_free(*profile);
	free(client->absorbed.items);
	profile_free(client->totals);
	free(client->images.items);
	process_free(client->process);
	free(client);

	pthread_mutex_lock(&lock);
	thread_count--;
	pthread_cond_broadcast(&thread_ended);
	pthread_mutex_unlock(&lock);
	return NULL;
}

static struct error *start_serving(struct process *process, struct shared_session shared,
				   const struct client *parent)
{
	struct client *client = allocate(1, sizeof(*client));
	*client = (struct client){ setup->config, setup->output_fd >= 0 ? DAEMON_OUTPUT_FD : -1,
				   process, shared };
	client->totals = columns_new_profile(&setup->config->columns);
	for (size_t i = 0; parent && i < parent->images.count; i++)
		ARRAY_ADD(client->images, parent->images.items[i]);

	pthread_attr_t attributes;
	pthread_t thread;
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
	pthread_mutex_lock(&lock);
	int failure = pthread_create(&thread, &attributes, serve_thread, client);
	if (!failure) {
		ARRAY_ADD(live, client);
		thread_count++;
	}
	pthread_mutex_unlock(&lock);
	pthread_attr_destroy(&attributes);
	if (!failure)
		return NULL;
	shared_session_detach(&shared);
	free(client->images.items);
	profile_free(client->totals);
	free(client);
	errno = failure;
	return error_from_errno("the collector cannot start a thread");
}

int collector_add(struct process *process, uid_t user, const struct client *parent)
{
	struct shared_session shared;
	struct error *error = shared_session_create(&setup->settings, user, &shared)
				      ?: start_serving(process, shared, parent);
	if (!error)
		return shared.segment;
	log_error(error);
	process_free(process);
	return -1;
}

void collector_cancel(int segment)
{
	pthread_mutex_lock(&lock);
	ARRAY_FOR_EACH(client, live)
		if ((*client)->shared.segment == segment)
			(*client)->shared.session->state = SESSION_CANCELLED;
	pthread_mutex_unlock(&lock);
}

// The first process's earlier programs may not have been missed yet, and are no others.
static bool has_others(void)
{
	ARRAY_FOR_EACH(client, live)
		if (!process_is_first((*client)->process))
			return true;
	return false;
}

bool collector_wait_for_others(unsigned seconds)
{
	struct timespec deadline;
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += seconds;
	pthread_mutex_lock(&lock);
	for (int status = 0; status == 0 && has_others();)
		status = pthread_cond_clockwait(&thread_ended, &lock, CLOCK_MONOTONIC, &deadline);
	bool have_ended = !has_others();
	pthread_mutex_unlock(&lock);
	return have_ended;
}

bool collector_retire(const struct client *client, bool process_goes_on)
{
	bool first_ends = process_is_first(client->process) && !process_goes_on;
	pthread_mutex_lock(&lock);
	size_t kept = 0;
	ARRAY_FOR_EACH(other, live)
		if (*other != client)
			live.items[kept++] = *other;
	live.count = kept;
	bool others_live = has_others();
	pthread_mutex_unlock(&lock);

	if (first_ends) {
		if (!others_live)
			choices_report_unmatched(setup->config);
		daemon_release(STDERR_FILENO);
		daemon_release(DAEMON_OUTPUT_FD);
	}
	return first_ends && !others_live;
}

void collector_run(struct collector_setup *given, struct process *first,
		   struct shared_session shared)
{
	int parent = first->pid;
	setup = given;
	setup->settings.collector_pid = getpid();
	daemon_detach("everycall-coll", setup->log_fd, setup->output_fd);
	char prefix[32];
	snprintf(prefix, sizeof(prefix), "==%d== ", parent);
	if (setup->config->dialect != DIALECT_OWN)
		log_set_prefix(prefix);
	struct count_sink *sink = setup->config->sink;
	struct error *error =
		(sink ? sink_start(sink) : NULL) ?: start_serving(first, shared, NULL);
	if (error) {
		log_error(error);
		_exit(1);
	}

	pthread_mutex_lock(&lock);
	while (thread_count)
		pthread_cond_wait(&thread_ended, &lock);
	daemon_exit_after(parent);
}
