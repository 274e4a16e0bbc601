#include "launch/thread_pool.h"

#include "base/memory.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

#define STACK_SIZE (8ul << 20)
#define MOST_IDLE 8

struct worker {
	void (*job)(void *argument);
	void *argument;
	sem_t has_job;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct worker *idle[MOST_IDLE];
static size_t idle_count;

// Returns false at once if enough threads wait already.
static bool await_job(struct worker *worker)
{
	pthread_mutex_lock(&lock);
	bool is_kept = idle_count < MOST_IDLE;
	if (is_kept)
		idle[idle_count++] = worker;
	pthread_mutex_unlock(&lock);
	while (is_kept && sem_wait(&worker->has_job) != 0)
		continue;
	return is_kept;
}

static void *work(void *argument)
{
	CLEANUP(free_memory) struct worker *worker = argument;
	do
		worker->job(worker->argument);
	while (await_job(worker));
	return NULL;
}

static int start_worker(void (*job)(void *), void *argument)
{
	struct worker *worker = allocate(1, sizeof(*worker));
	*worker = (struct worker){ job, argument };
	sem_init(&worker->has_job, false, 0);
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	pthread_t thread;
	int failure = pthread_create(&thread, &attributes, work, worker);
	pthread_attr_destroy(&attributes);
	if (failure)
		free(worker);
	return failure;
}

int thread_pool_run(void (*job)(void *), void *argument)
{
	pthread_mutex_lock(&lock);
	struct worker *worker = idle_count ? idle[--idle_count] : NULL;
	pthread_mutex_unlock(&lock);
	if (!worker)
		return start_worker(job, argument);
	worker->job = job;
	worker->argument = argument;
	sem_post(&worker->has_job);
	return 0;
}
