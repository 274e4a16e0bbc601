// Reads steps from standard input, and allocates as they say: see oracle/heap_model.py. It has
// three threads, of which one runs at a time.
#include "case.h"

#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>

#define THREADS 3

struct step {
	int64_t kind, block, size;
};

static struct step steps[100000], *next = steps;
static void *blocks[1000];
static sem_t turns[THREADS];
static __thread int self;

KEEP void first(void), second(void), third(void);

static inline __attribute__((always_inline)) void run_steps(void)
{
	for (;;) {
		struct step step = *next++;
		void **block = &blocks[step.block], *moved;
		switch (step.kind) {
		case '1':
			first();
			break;
		case '2':
			second();
			break;
		case '3':
			third();
			break;
		case 'm':
			*block = malloc(step.size);
			break;
		case 'c':
			*block = calloc(step.size, 3);
			break;
		case 'a':
			*block = memalign(64, step.size);
			break;
		case 'p':
			if (posix_memalign(block, 64, step.size))
				*block = NULL;
			break;
		case 'r':
			moved = realloc(*block, step.size);
			*block = moved || !step.size ? moved : *block;
			break;
		case 'f':
			free(*block);
			*block = NULL;
			break;
		case 't':
			sem_post(&turns[step.block]);
			sem_wait(&turns[self]);
			break;
		case 'x':
			_exit(0);
		default:
			return;
		}
	}
}

// clang-format off
void first(void) { run_steps(); }
void second(void) { run_steps(); }
void third(void) { run_steps(); }
// clang-format on

static void *take_turns(void *number)
{
	self = (int)(long)number;
	sem_wait(&turns[self]);
	first();
	return NULL;
}

int main(void)
{
	CHECK(read(0, steps, sizeof(steps)) > 0);
	pthread_t thread;
	for (long i = 1; i < THREADS; i++)
		CHECK(pthread_create(&thread, NULL, take_turns, (void *)i) == 0);
	first();
}
