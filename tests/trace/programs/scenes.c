// Small scenes for the recorder; the first argument names one.
#define _GNU_SOURCE
#include <everycall.h>

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define UNSEEN __attribute__((no_instrument_function))

static volatile long sink;
static char **arguments;

UNSEEN static long now(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

KEEP void tiny(void)
{
	sink++;
}

KEEP void many(long count)
{
	while (count--)
		tiny();
}

KEEP void nap(int milliseconds)
{
	usleep(1000 * milliseconds);
}

KEEP void toil(int milliseconds)
{
	long end = now(CLOCK_THREAD_CPUTIME_ID) + milliseconds * 1000000L;
	while (now(CLOCK_THREAD_CPUTIME_ID) < end)
		for (int i = 0; i < 10000; i++)
			sink++;
}

// Prints bounds on the duration of its call of nap().
KEEP void timed(void)
{
	many(10);
	long start = now(CLOCK_MONOTONIC);
	nap(60);
	printf("%ld\n", now(CLOCK_MONOTONIC) - start);
}

KEEP void count(void)
{
	many(atol(arguments[2]));
}

// Obeys the letters of its input, and echoes each when it is done.
KEEP void obey(void)
{
	for (int letter; putchar('.'), fflush(stdout), (letter = getchar()) != EOF;) {
		if (letter == 'f')
			many(100);
		else if (letter == 'm')
			many(1000000);
		else if (letter == 'n')
			nap(1);
	}
}

KEEP void farewell(void *value)
{
	tiny();
}

static pthread_key_t key;

KEEP void *work(void *exits)
{
	pthread_setspecific(key, &key);
	many(100);
	if (exits)
		pthread_exit(NULL);
	return NULL;
}

// More threads than there are rings.
KEEP void threads(void)
{
	pthread_key_create(&key, farewell);
	for (long round = atol(arguments[2]) / 4; round > 0; round--) {
		pthread_t ids[4];
		for (long i = 0; i < 4; i++)
			pthread_create(&ids[i], NULL, work, (void *)(long)(i == 0));
		for (long i = 0; i < 4; i++)
			pthread_join(ids[i], NULL);
	}
}

KEEP void children(void)
{
	if (syscall(SYS_fork) == 0) {
		many(20);
		_exit(0);
	}
	if (vfork() == 0) {
		execl("/proc/self/exe", "again", "count", "300", NULL);
		_exit(1);
	}
	while (wait(NULL) > 0)
		;
	many(1);
	execl("/bin/sh", "sh", "-c", "exec \"$0\" count 4000", arguments[0], NULL);
}

KEEP void daemonize(void)
{
	if (fork())
		return;
	many(1);
	close(1);
	close(2);
	while (access("go", F_OK))
		usleep(1000);
	many(20);
}

KEEP void begin_for_me(const char *name)
{
	everycall_begin(name);
	sink++;
}

KEEP void end_for_me(void)
{
	everycall_end();
	sink++;
}

KEEP void blocks(void)
{
	char name[2000];
	memset(name, 'x', sizeof(name) - 1);
	name[sizeof(name) - 1] = 0;
	begin_for_me("wrapped");
	nap(5);
	end_for_me();
	everycall_end();
	everycall_begin(name);
	everycall_mark("twelve bytes");
	everycall_end();
	EVERYCALL_BLOCK(NULL);
	tiny();
}

static ucontext_t fiber, home;

KEEP void wander(void)
{
	for (;;) {
		tiny();
		swapcontext(&fiber, &home);
	}
}

KEEP void *host(void *unused)
{
	swapcontext(&home, &fiber);
	many(1);
	return unused;
}

// The fiber's stack is inside the main thread's, and each thread runs it once.
KEEP void migrate(void)
{
	char stack[1 << 15];
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&fiber, wander, 0);
	for (int i = 0; i < 50; i++) {
		pthread_t thread;
		pthread_create(&thread, NULL, host, NULL);
		pthread_join(thread, NULL);
		host(NULL);
	}
}

KEEP void on_signal(int number)
{
	EVERYCALL_BLOCK("in a handler, with a long name");
	tiny();
}

// Prints how many signals came.
KEEP void alternate(void)
{
	static char stack[1 << 16];
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	ualarm(100, 100);
	for (int i = 0; i < 30000; i++) {
		EVERYCALL_BLOCK("interrupted, with a long name");
	}
	ualarm(0, 0);
	printf("%ld\n", sink);
}

KEEP void frame(long number)
{
	many(1000);
	if (number == atol(arguments[3]))
		(strcmp(arguments[4], "nap") == 0 ? nap : toil)(150);
}

KEEP void *idle(void *started)
{
	sem_post(started);
	nap(100000);
	return NULL;
}

// stutter FRAMES SLOW-FRAME nap|toil, beside a thread that sleeps.
KEEP void stutter(void)
{
	sem_t started;
	pthread_t thread;
	sem_init(&started, 0, 0);
	pthread_create(&thread, NULL, idle, &started);
	sem_wait(&started);
	for (long number = 0; number < atol(arguments[2]); number++)
		frame(number);
}

KEEP void snapshots(void)
{
	for (int i = atoi(arguments[2]); i > 0; i--) {
		many(50000);
		nap(0);
		everycall_snapshot();
	}
	many(50000);
	abort();
}

#define SCENE(name)         \
	{                   \
#name, name \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { SCENE(timed),	 SCENE(count),	   SCENE(obey),	    SCENE(threads),
		       SCENE(children),	 SCENE(daemonize), SCENE(blocks),   SCENE(migrate),
		       SCENE(alternate), SCENE(stutter),   SCENE(snapshots) };
	arguments = argv;
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++)
		if (strcmp(argv[1], scenes[i].name) == 0)
			scenes[i].play();
	return 0;
}
