// Usage: prog SCENE. Each scene calls `leaf` under stacks whose counts are known.
#include "case.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>

#define LEVELS 16
#define RACED_LEVELS 13

LEAF(leaf, 5);

// Calls `leaf` under every stack of so many functions.
KEEP void right(int levels);

KEEP void left(int levels)
{
	levels ? left(levels - 1), right(levels - 1) : leaf();
}

KEEP void right(int levels)
{
	levels ? left(levels - 1), right(levels - 1) : leaf();
}

static pthread_barrier_t barrier;

KEEP void *race(void *unused)
{
	pthread_barrier_wait(&barrier);
	left(RACED_LEVELS);
	return NULL;
}

KEEP void start_race(void)
{
	pthread_t threads[4];
	pthread_barrier_init(&barrier, NULL, 4);
	for (int i = 0; i < 4; i++)
		CHECK(pthread_create(&threads[i], NULL, race, NULL) == 0);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

static jmp_buf landing;

KEEP void dive(int levels)
{
	levels ? dive(levels - 1) : longjmp(landing, 1);
	leaf();
}

KEEP void jump_back_often(void)
{
	for (volatile int round = 0; round < 20000; round++)
		setjmp(landing) ? leaf() : dive(2);
}

// Jumps from `ping` to `pong` or `pang` and back, so many times.
void rally(long rounds);
ASM_FUNC(rally, "jmp ping");
ASM_FUNC(ping, "dec rdi\njs 1f\ntest edi, 3\njz pang\njmp pong\n1: ret");
ASM_FUNC(pong, "call leaf\njmp ping");
ASM_FUNC(pang, "jmp pong");

KEEP void count_down(int number)
{
	leaf();
}

KEEP void on_signal(int number, siginfo_t *info, void *context)
{
	leaf();
}

KEEP void send_signals(void)
{
	handle(SIGUSR1, on_signal, 0);
	REPEAT(3) {
		raise(SIGUSR1);
		leaf();
	}
}

KEEP void make_child(void)
{
	leaf();
	pid_t child = fork();
	REPEAT(child ? 2 : 7)
		leaf();
	CHECK(!child || exit_code_of(child) == 0);
}

KEEP void rare_events(int times)
{
	static atomic_int number;
	REPEAT(times) {
		number++;
		usleep(600);
	}
}

KEEP void twice(void)
{
	rare_events(2);
}

static inline __attribute__((always_inline)) void inlined(int times)
{
	REPEAT(times)
		leaf();
}

int main(int argc, char **argv)
{
	if (strcmp(argv[1], "tree") == 0)
		left(argc > 2 ? atoi(argv[2]) : LEVELS);
	if (strcmp(argv[1], "race") == 0)
		start_race();
	if (strcmp(argv[1], "longjmp") == 0)
		jump_back_often();
	if (strcmp(argv[1], "rally") == 0)
		rally(200000);
	for (int i = 70000; strcmp(argv[1], "values") == 0 && i; i--)
		count_down(i);
	if (strcmp(argv[1], "signals") == 0)
		send_signals();
	if (strcmp(argv[1], "fork") == 0)
		make_child();
	if (strcmp(argv[1], "rare") == 0)
		twice(), rare_events(5);
	if (strcmp(argv[1], "inlined") == 0)
		inlined(3), leaf();
	return 0;
}
