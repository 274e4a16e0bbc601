// Allocations in hard circumstances.
#include "scenario.h"

#include <stdatomic.h>
#include <ucontext.h>

static void *volatile kept[100];

KEEP void *take(size_t size)
{
	void *volatile block = malloc(size);
	return block;
}

KEEP void before(void)
{
	kept[0] = take(1000);
	kept[1] = take(2000);
}

KEEP void region(void)
{
	free(kept[0]);
	kept[2] = take(30);
	kept[3] = take(400);
}

KEEP void after(void)
{
	free(kept[3]);
	kept[4] = take(5);
}

SCENARIO(three_phases)
{
	before();
	region();
	after();
}

SCENARIO(fork_between_phases)
{
	before();
	pid_t child = fork();
	if (!child) {
		region();
		_exit(0);
	}
	CHECK(exit_code_of(child) == 0);
	after();
}

SCENARIO(killed_between_phases)
{
	before();
	region();
	raise(SIGKILL);
}

SCENARIO(exec_between_phases)
{
	before();
	execl("/dev/null", "nothing", NULL);
	exec_scenario(program_path, "three_phases");
}

// Each thread frees what the others have allocated, while they go on.
static void *_Atomic exchanged[64];

KEEP void *exchange(void *unused)
{
	REPEAT(50000) {
		void *block = atomic_exchange(&exchanged[repeat_ * 7 % 64], take(100));
		free(block && repeat_ % 2 ? realloc(block, 50) : block);
	}
	return NULL;
}

static void on_tick(int number, siginfo_t *info, void *context)
{
}

SCENARIO(racing_threads)
{
	pthread_t threads[4];
	REPEAT(64)
		exchanged[repeat_] = malloc(100);
	handle(SIGALRM, on_tick, SA_RESTART);
	tick_every(500);
	REPEAT(4)
		CHECK(pthread_create(&threads[repeat_], NULL, exchange, NULL) == 0);
	REPEAT(4)
		pthread_join(threads[repeat_], NULL);
	REPEAT(64)
		free(exchanged[repeat_]);
}

KEEP void *give_result(void *index)
{
	kept[10] = kept[11];
	kept[11] = take(70);
	return NULL;
}

// The second thread takes the slot of the first.
SCENARIO(results_of_ended_threads)
{
	run_thread(give_result);
	run_thread(give_result);
	free(kept[10]);
}

KEEP void descend(long depth)
{
	free(take(8));
	if (depth)
		descend(depth - 1);
	NOPS(1);
}

KEEP void fan_out(long depth)
{
	free(take(8));
	if (depth) {
		fan_out(depth - 1);
		fan_out(depth - 1);
	}
	NOPS(1);
}

// The first passes the shadow stack's guard page inside the allocator.
SCENARIO(recursion)
{
	descend(40000);
	fan_out(15);
}

static ucontext_t outside, inside;

KEEP void coroutine(void)
{
	for (;;) {
		free(take(16));
		swapcontext(&inside, &outside);
	}
}

KEEP void resume(void)
{
	free(take(3));
	swapcontext(&outside, &inside);
	free(take(3));
}

SCENARIO(coroutines)
{
	getcontext(&inside);
	inside.uc_stack = (stack_t){ .ss_sp = map_pages(16, RW), .ss_size = 16 * PAGE };
	makecontext(&inside, coroutine, 0);
	REPEAT(10)
		resume();
}

struct pool {
	char *next;
};

KEEP void *pool_get(struct pool *pool, size_t count, size_t size)
{
	pool->next = pool->next ?: malloc(PAGE);
	return (pool->next += count * size) - count * size;
}

KEEP void pool_put(struct pool *pool, void *block)
{
}

SCENARIO(own_allocator)
{
	struct pool pool = { 0 };
	pool_put(&pool, pool_get(&pool, 2, 5));
	pool_get(&pool, 1, 3);
}

static void churn(long rounds)
{
	REPEAT(rounds * 100) {
		free(kept[repeat_ % 100]);
		kept[repeat_ % 100] = take(repeat_ % 1000);
	}
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	printf("%ld\n", usage.ru_maxrss);
}

SCENARIO(short_churn)
{
	churn(1000);
}

SCENARIO(long_churn)
{
	churn(10000);
}
