// Prints what a program can learn of its processor, or of chance and time, or waits in many ways.
#include "case.h"

#include <cpuid.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <x86intrin.h>

#define MILLISECONDS 40
#define NANOSECONDS (MILLISECONDS * 1000000l)
#define WAYS_TO_WAIT 10
#define FUTEX2_WAIT_CALL 455

static void print_processor(void)
{
	static const unsigned leaves[] = { 0, 1, 2, 4, 7, 0xd, 0x80000001, 0x80000002, 0x80000006 };
	for (size_t i = 0; i < sizeof(leaves) / sizeof(*leaves); i++) {
		unsigned a, b, c, d;
		__cpuid_count(leaves[i], 0, a, b, c, d);
		printf("%x %x %x %x\n", a, b, c, d);
	}
	printf("%llx %lx %ld\n", _xgetbv(0), getauxval(AT_SYSINFO_EHDR),
	       sysconf(_SC_LEVEL3_CACHE_SIZE));

	// However much state the real processor has, none may land past the size that cpuid gives.
	static _Alignas(64) unsigned char state[16384];
	memset(state + 832, 0xaa, sizeof(state) - 832);
	_xsave(state, ~0ull);
	CHECK(state[512] < 8 && memcmp(state + 832, state + 833, sizeof(state) - 833) == 0);
}

static long long now_on(clockid_t clock)
{
	struct timespec now;
	CHECK(clock_gettime(clock, &now) == 0);
	return now.tv_sec * 1000000000ll + now.tv_nsec;
}

static void print_chance(void)
{
	unsigned long long bytes[3];
	struct rusage usage;
	CHECK(getrandom(&bytes[0], 8, 0) == 8 &&
	      read(open("/dev/urandom", O_RDONLY), &bytes[1], 8) == 8);
	CHECK(_rdrand64_step(&bytes[2]) && getrusage(RUSAGE_SELF, &usage) == 0);
	CHECK(bytes[0] != bytes[1] && bytes[1] != bytes[2]);
	printf("%llx %llx %llx %llx\n", bytes[0], bytes[1], bytes[2],
	       *(long long *)getauxval(AT_RANDOM));
	printf("%p %p %p %p %p\n", (void *)bytes, malloc(1), malloc(1 << 24), (void *)puts,
	       (void *)stdout);
	printf("%p\n", mmap(stdout, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	printf("%lld %ld %ld %llu %ld\n", now_on(CLOCK_MONOTONIC), time(NULL), clock(), __rdtsc(),
	       usage.ru_utime.tv_usec);
	long long before = now_on(CLOCK_MONOTONIC);
	REPEAT(1000)
		NOPS(1000);
	CHECK((now_on(CLOCK_MONOTONIC) - before) / 100000 == 10);
}

static struct timespec deadline_on(clockid_t clock)
{
	long long deadline = now_on(clock) + NANOSECONDS;
	return (struct timespec){ deadline / 1000000000, deadline % 1000000000 };
}

static void ignore(int number, siginfo_t *info, void *context)
{
}

static void wait_for_timer_descriptor(void)
{
	uint64_t expirations;
	int timer = timerfd_create(CLOCK_REALTIME, 0);
	struct itimerspec setting = { .it_value = deadline_on(CLOCK_REALTIME) };
	CHECK(timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, NULL) == 0);
	if (!vfork()) // The child's descriptors are its own.
		_exit(close(timer));
	CHECK(read(timer, &expirations, 8) == 8);
}

static void wait_for_socket(struct timeval delay)
{
	int ends[2];
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &delay, sizeof(delay)) == 0);
	CHECK(read(ends[0], &(char){ 0 }, 1) < 0 && errno == EAGAIN);
}

// Before Linux 6.7 there is only the older call.
static void wait_for_futex(struct timespec deadline)
{
	int word = 0;
	syscall(FUTEX2_WAIT_CALL, &word, 0, (unsigned long)FUTEX_BITSET_MATCH_ANY,
		FUTEX_32 | FUTEX_PRIVATE_FLAG, &deadline, CLOCK_MONOTONIC);
	if (errno == ENOSYS)
		syscall(SYS_futex, &word, FUTEX_WAIT_BITSET, 0, &deadline, 0,
			FUTEX_BITSET_MATCH_ANY);
	CHECK(errno == ETIMEDOUT);
}

static void wait_in_way(int way)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
	struct timespec real = deadline_on(CLOCK_REALTIME),
			monotonic = deadline_on(CLOCK_MONOTONIC);
	struct timeval delay = { 0, NANOSECONDS / 1000 };
	pthread_mutex_lock(&mutex);
	if (way == 0)
		CHECK(usleep(NANOSECONDS / 1000) == 0);
	else if (way == 1)
		CHECK(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &monotonic, NULL) == 0);
	else if (way == 2)
		CHECK(poll(NULL, 0, MILLISECONDS) == 0);
	else if (way == 3)
		CHECK(select(0, NULL, NULL, NULL, &delay) == 0 && delay.tv_usec == 0);
	else if (way == 4)
		CHECK(pthread_cond_timedwait(&condition, &mutex, &real) == ETIMEDOUT);
	else if (way == 5)
		wait_for_timer_descriptor();
	else if (way == 6)
		wait_for_socket(delay);
	else if (way == 7)
		wait_for_futex(monotonic);
	else if (way == 8) // select carries microseconds over into seconds.
		CHECK(syscall(SYS_select, 0, 0, 0, 0,
			      &(struct timeval){ -1, 1000000 + delay.tv_usec }) == 0);
	else
		CHECK(ualarm(NANOSECONDS / 1000, 0) == 0 && pause() == -1);
}

// Events that keep coming must not hold a deadline off.
static void wait_among_events(void)
{
	int pipe_ends[2];
	CHECK(pipe(pipe_ends) == 0);
	if (fork() == 0) {
		close(pipe_ends[0]);
		while (usleep(2000) == 0 && write(pipe_ends[1], "", 1) == 1)
			;
		_exit(0);
	}
	long long deadline = now_on(CLOCK_MONOTONIC) + NANOSECONDS, left;
	for (int events = 0; (left = deadline - now_on(CLOCK_MONOTONIC)) > 0; events++) {
		char byte;
		struct pollfd readable = { pipe_ends[0], POLLIN };
		CHECK(events < 100);
		if (poll(&readable, 1, (int)(left / 1000000) + 1) == 1)
			CHECK(read(pipe_ends[0], &byte, 1) == 1);
	}
	close(pipe_ends[0]);
	wait(NULL);
}

static void print_cpu_timer(void)
{
	timer_t timer;
	struct itimerspec setting = { .it_value = { 50 } };
	struct sigevent silent = { .sigev_notify = SIGEV_NONE };
	CHECK(timer_create(CLOCK_PROCESS_CPUTIME_ID, &silent, &timer) == 0);
	CHECK(timer_settime(timer, TIMER_ABSTIME, &setting, NULL) == 0);
	CHECK(timer_gettime(timer, &setting) == 0);
	printf("%ld\n", setting.it_value.tv_sec);
}

static void print_cpu_time_of_child(void)
{
	REPEAT(5000)
		NOPS(1000);
	CHECK(now_on(CLOCK_PROCESS_CPUTIME_ID) > 5000000);
	if (fork()) {
		wait(NULL);
		return;
	}
	REPEAT(2000)
		NOPS(1000);
	printf("%lld %lld\n", now_on(CLOCK_PROCESS_CPUTIME_ID) / 1000000,
	       now_on(CLOCK_THREAD_CPUTIME_ID) / 1000000);
}

static uint64_t seeds[2], *late_seed;

static void *draw_seed(void *seed)
{
	if (seed == late_seed)
		usleep(10000);
	CHECK(getrandom(seed, sizeof(*seeds), 0) == sizeof(*seeds));
	return NULL;
}

static void print_seeds(int late_thread)
{
	pthread_t threads[2];
	late_seed = &seeds[late_thread];
	for (int i = 0; i < 2; i++)
		CHECK(pthread_create(&threads[i], NULL, draw_seed, &seeds[i]) == 0);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	CHECK(seeds[0] != seeds[1]);
	printf("%lx %lx\n", seeds[0], seeds[1]);
}

int main(int argc, char **argv)
{
	if (strcmp(argv[1], "processor") == 0)
		print_processor();
	if (strcmp(argv[1], "chance") == 0)
		print_chance();
	if (strcmp(argv[1], "events") == 0)
		wait_among_events();
	if (strcmp(argv[1], "cpu-timer") == 0)
		print_cpu_timer();
	if (strcmp(argv[1], "child") == 0)
		print_cpu_time_of_child();
	if (strcmp(argv[1], "seeds") == 0)
		print_seeds(atoi(argv[2]));
	handle(SIGALRM, ignore, 0);
	for (int way = 0; strcmp(argv[1], "waits") == 0 && way < WAYS_TO_WAIT; way++) {
		long long before = now_on(CLOCK_MONOTONIC);
		wait_in_way(way);
		printf("%lld\n", (now_on(CLOCK_MONOTONIC) - before) / 1000000);
	}
	return 0;
}
