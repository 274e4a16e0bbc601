// Starts, stops, zeroes and dumps at random, among threads that run, block, start and end.
//
// The argument is a seed. Now and then the main thread measures one call of `job` and dumps it
// under the label "job", while the others go on.
#include "case.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <valgrind/callgrind.h>

#define ROUNDS 40

LEAF(job, 100);
LEAF(chore, 7);

static atomic_bool is_over;
static sem_t wake, awake;
static pthread_mutex_t steering = PTHREAD_MUTEX_INITIALIZER;

static void steer(unsigned choice)
{
	pthread_mutex_lock(&steering);
	if (choice % 4 == 0)
		CALLGRIND_START_INSTRUMENTATION;
	else if (choice % 4 == 1)
		CALLGRIND_STOP_INSTRUMENTATION;
	else if (choice % 4 == 2)
		CALLGRIND_ZERO_STATS;
	else
		CALLGRIND_DUMP_STATS;
	pthread_mutex_unlock(&steering);
}

static void measure_job(void)
{
	pthread_mutex_lock(&steering);
	CALLGRIND_ZERO_STATS;
	CALLGRIND_START_INSTRUMENTATION;
	job();
	CALLGRIND_STOP_INSTRUMENTATION;
	CALLGRIND_DUMP_STATS_AT("job");
	pthread_mutex_unlock(&steering);
}

KEEP void work(int depth)
{
	char bytes[3000], *to = bytes;
	long count = sizeof(bytes);
	__asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory");
	if (depth)
		work(depth - 1);
	chore();
}

static void *run(void *unused)
{
	for (unsigned round = 1; !is_over; round++) {
		work(3);
		if (round % 64 == 0)
			sched_yield();
	}
	return unused;
}

static void *block(void *unused)
{
	while (sem_wait(&wake) != 0 || !is_over) {
		work(1);
		sem_post(&awake);
	}
	return unused;
}

static void *visit(void *choice)
{
	work(2);
	steer((uintptr_t)choice);
	work(0);
	return NULL;
}

int main(int argc, char **argv)
{
	unsigned seed = atoi(argv[argc - 1]), visitor_count = 0;
	pthread_t runner, blocker, visitors[ROUNDS];
	pthread_create(&runner, NULL, run, NULL);
	pthread_create(&blocker, NULL, block, NULL);
	for (int round = 0; round < ROUNDS; round++) {
		unsigned choice = rand_r(&seed) >> 8;
		if (choice % 3 == 0) {
			steer(choice / 3);
		} else if (choice % 3 == 1) {
			pthread_create(&visitors[visitor_count++], NULL, visit,
				       (void *)(uintptr_t)(choice / 3));
		} else {
			sem_post(&wake);
			sem_wait(&awake);
		}
		if (round % 10 == 9)
			measure_job();
	}
	is_over = true;
	sem_post(&wake);
	pthread_join(runner, NULL);
	pthread_join(blocker, NULL);
	while (visitor_count)
		pthread_join(visitors[--visitor_count], NULL);
	return 0;
}
