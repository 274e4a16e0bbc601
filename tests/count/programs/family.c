// Starts children in the way that its argument names.
#include "case.h"

#include <sched.h>
#include <sys/syscall.h>
#include <valgrind/callgrind.h>

LEAF(work, 100);

static pid_t clone_with(long flags)
{
	pid_t child = (pid_t)syscall(SYS_clone, flags | CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0);
	CHECK(child >= 0);
	return child;
}

// Each child has the id 1, which is also the number of the parent's dump.
static void in_pid_namespaces(void)
{
	work();
	CALLGRIND_DUMP_STATS;
	for (int calls = 2; calls <= 4; calls++) {
		pid_t child = clone_with(CLONE_NEWPID);
		if (!child) {
			REPEAT(calls)
				work();
			_exit(0);
		}
		CHECK(exit_code_of(child) == 0);
	}
}

// As `bwrap --unshare-all` does.
static void in_sandbox(void)
{
	pid_t child = clone_with(CLONE_NEWPID | CLONE_NEWIPC);
	if (!child) {
		fork();
		wait(NULL);
		_exit(0);
	}
	CHECK(exit_code_of(child) == 0);
}

static void spawn_worker(const char *self)
{
	pid_t child = fork();
	if (!child)
		execl(self, self, "work", NULL);
	CHECK(exit_code_of(child) == 0);
	printf("%d\n", child);
}

static void around_measurement(const char *self)
{
	printf("%d\n", getpid());
	spawn_worker(self);
	CALLGRIND_DUMP_STATS_AT("before");
	CALLGRIND_START_INSTRUMENTATION;
	spawn_worker(self);
	CALLGRIND_STOP_INSTRUMENTATION;
	CALLGRIND_DUMP_STATS_AT("measured");
	spawn_worker(self);
}

// Parent and child each work, say so, and wait for the end of the input.
static void waiting(void)
{
	pid_t child = fork();
	REPEAT(child ? 1 : 2)
		work();
	CHECK(write(1, "ready\n", 6) == 6);
	getchar();
	wait(NULL);
}

int main(int argc, char **argv)
{
	const char *way = argv[argc - 1];
	if (strcmp(way, "namespaces") == 0)
		in_pid_namespaces();
	else if (strcmp(way, "sandbox") == 0)
		in_sandbox();
	else if (strcmp(way, "measure") == 0)
		around_measurement(argv[0]);
	else if (strcmp(way, "wait") == 0)
		waiting();
	else
		REPEAT(5)
			work();
	return 0;
}
