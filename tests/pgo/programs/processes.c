// Calls work() in the way that its argument names. Each way makes a different number of calls.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

static volatile long sink;

__attribute__((noinline)) void work(void)
{
	sink++;
}

static void *work_times(void *times)
{
	for (long i = 0; i < (long)times; i++)
		work();
	return NULL;
}

static void in_threads(void)
{
	pthread_t threads[4];
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, work_times, (void *)1000);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

// The child works between its fork and its exec, where `count` keeps nothing.
static void around_fork(void)
{
	work_times((void *)100);
	if (fork() == 0) {
		work_times((void *)20);
		execl("/bin/true", "true", NULL);
	}
	wait(NULL);
}

static void around_failed_exec(void)
{
	work_times((void *)100);
	execl("/", "directory", NULL);
	work_times((void *)30);
}

static void on_signal(int number)
{
	work_times((void *)(long)number);
}

// The child goes on once something is written to the named pipe "go".
static void in_late_child(void)
{
	if (fork() != 0)
		return;
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
	fgetc(fopen("go", "r"));
	work_times((void *)500);
}

static void around_requests(void)
{
	work_times((void *)100);
	CALLGRIND_DUMP_STATS;
	work_times((void *)100);
	CALLGRIND_ZERO_STATS;
	CALLGRIND_TOGGLE_COLLECT;
	work_times((void *)100);
	CALLGRIND_STOP_INSTRUMENTATION;
	work_times((void *)100);
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "";
	work();
	signal(SIGUSR1, on_signal);
	if (strcmp(way, "threads") == 0)
		in_threads();
	if (strcmp(way, "fork") == 0)
		around_fork();
	if (strcmp(way, "failed-exec") == 0)
		around_failed_exec();
	if (strcmp(way, "late") == 0)
		in_late_child();
	if (strcmp(way, "requests") == 0)
		around_requests();
	if (strcmp(way, "raise") == 0)
		raise(atoi(argv[2]));
	return strcmp(way, "exit") == 0 ? atoi(argv[2]) : 0;
}
