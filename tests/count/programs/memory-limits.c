// The program locks and limits its memory, which must leave out the translator's.
#include "scenario.h"

#define MIB (1ul << 20)

static long status_figure(const char *label)
{
	char line[256];
	FILE *status = fopen("/proc/self/status", "r");
	while (fgets(line, sizeof(line), status) && strncmp(line, label, strlen(label)) != 0)
		;
	fclose(status);
	return strtol(line + strlen(label), NULL, 10) * 1024;
}

static int can_map(size_t size, int protection)
{
	void *start = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return start != MAP_FAILED && munmap(start, size) == 0;
}

SCENARIO(lock_all)
{
	NEEDS(mlockall(MCL_CURRENT | MCL_FUTURE) == 0, "a higher `ulimit -l`");
	long locked = status_figure("VmLck:");
	CHECK(locked > MIB && locked < 16 * MIB);
	map_pages(100, RW);
	CHECK(status_figure("VmLck:") == locked + 100 * PAGE);
}

SCENARIO(lock_future_without_privilege)
{
	NEEDS(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 4 * MIB, 4 * MIB }) == 0,
	      "a higher `ulimit -l`");
	if (geteuid() == 0)
		NEEDS(setuid(65534) == 0, "a second user");
	CHECK(mlockall(MCL_FUTURE) == 0);
	run_thread(return_at_once);
	CHECK(can_map(MIB, RW) && !can_map(8 * MIB, RW) && errno == EAGAIN);
	execl("/bin/echo", "echo", "exec works", NULL);
}

static void check_limit(int resource)
{
	struct rlimit limit;
	CHECK(getrlimit(resource, &limit) == 0 && limit.rlim_cur == 64 * MIB);
	CHECK(can_map(40 * MIB, RW) && !can_map(64 * MIB, RW) && errno == ENOMEM);
	CHECK(can_map(64 * MIB, PROT_READ) == (resource == RLIMIT_DATA));
	CHECK(sbrk(64 * MIB) == (void *)-1);
	run_thread(return_at_once);
}

static void limit_and_check(int resource)
{
	CHECK(setrlimit(resource, &(struct rlimit){ 64 * MIB, 64 * MIB }) == 0);
	check_limit(resource);
	pid_t child = fork();
	if (!child) {
		check_limit(resource);
		_exit(0);
	}
	CHECK(exit_code_of(child) == 0);
}

SCENARIO(limit_data)
{
	limit_and_check(RLIMIT_DATA);
}

SCENARIO(limit_address_space)
{
	limit_and_check(RLIMIT_AS);
	exec_scenario(program_path, "limited_before_exec");
}

SCENARIO(limited_before_exec)
{
	check_limit(RLIMIT_AS);
}

LEAF(leaf, 5);
static pthread_barrier_t all_started;

static void *allocate_and_wait(void *unused)
{
	void *volatile block = malloc(100);
	leaf();
	pthread_barrier_wait(&all_started);
	return block;
}

SCENARIO(thirty_two_threads)
{
	pthread_t threads[32];
	pthread_barrier_init(&all_started, NULL, 32);
	for (int i = 0; i < 32; i++)
		CHECK(pthread_create(&threads[i], NULL, allocate_and_wait, NULL) == 0);
	for (int i = 0; i < 32; i++) {
		void *block;
		CHECK(pthread_join(threads[i], &block) == 0 && block);
	}
}

// The child has to leave its parent's slots, and whatever lies between their parts.
SCENARIO(many_call_sites)
{
	__asm__ volatile(".rept 140000\ncall leaf\n.endr");
	run_thread(return_at_once);
	pid_t child = fork();
	if (!child) {
		run_thread(return_at_once);
		_exit(0);
	}
	CHECK(exit_code_of(child) == 0);
}
