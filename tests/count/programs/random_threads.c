// Usage: prog SEED. Threads follow random scripts, in which they take and return tokens of every
// kind, sleep, signal each other and start helpers. Every step is mixed into one hash, which sets
// the amount of later work: any change in the order of the threads changes the output and the
// profile.
#include "case.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <time.h>

#define MOST_THREADS 6
#define STEPS 40
#define FLOOD_SIZE 300000

// Makes a call again while a signal interrupts it.
#define RETRY(call) TEMP_FAILURE_RETRY(call)

static _Atomic uint64_t history;
static __thread uint64_t chance;
static pthread_t threads[MOST_THREADS];
static unsigned thread_count;
static pthread_barrier_t barrier;

static pthread_mutex_t mutexes[3]; // Plain, with priority inheritance, and robust.
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_spinlock_t spin_lock;
static atomic_flag flag;
static sem_t semaphores[2]; // Private and shared.
static int channels[4][2];  // A pipe, two sockets and an eventfd, each with one token in it.
static int idle_pipe[2], epoll;

static unsigned draw(unsigned limit)
{
	chance = chance * 6364136223846793005 + 1442695040888963407;
	return (chance >> 33) % limit;
}

static void record(uint64_t event)
{
	history = (history ^ event) * 0x100000001b3;
}

// Some of it is longer than a slice.
static KEEP void work(void)
{
	record(chance);
	unsigned limit = draw(8) ? 2000 : 300000;
	REPEAT((history >> 20) % limit)
		NOPS(2);
	record(chance);
}

static struct timespec soon(void)
{
	struct timespec time;
	clock_gettime(CLOCK_REALTIME, &time);
	long nanoseconds = time.tv_nsec + draw(3) * 1000000;
	return (struct timespec){ time.tv_sec + nanoseconds / 1000000000,
				  nanoseconds % 1000000000 };
}

static void use_mutex(void)
{
	pthread_mutex_t *mutex = &mutexes[draw(3)];
	CHECK(pthread_mutex_lock(mutex) == 0);
	work();
	CHECK(pthread_mutex_unlock(mutex) == 0);
}

static void use_table(void)
{
	(draw(2) ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&table_lock);
	work();
	pthread_rwlock_unlock(&table_lock);
}

static void use_condition(void)
{
	pthread_mutex_lock(&mutexes[0]);
	struct timespec deadline = soon();
	if (draw(2))
		record(pthread_cond_timedwait(&condition, &mutexes[0], &deadline));
	else
		(draw(2) ? pthread_cond_signal : pthread_cond_broadcast)(&condition);
	pthread_mutex_unlock(&mutexes[0]);
}

static void use_semaphore(void)
{
	sem_t *semaphore = &semaphores[draw(2)];
	struct timespec deadline = soon();
	if (draw(2) ? sem_wait(semaphore) : sem_timedwait(semaphore, &deadline))
		return;
	work();
	sem_post(semaphore);
}

static void spin_with_pauses(void)
{
	pthread_spin_lock(&spin_lock);
	work();
	pthread_spin_unlock(&spin_lock);
}

static void spin_plainly(void)
{
	for (int yields = draw(2); atomic_flag_test_and_set(&flag);)
		if (yields)
			sched_yield();
	work();
	atomic_flag_clear(&flag);
}

static void use_channel(void)
{
	const int *ends = channels[draw(4)];
	uint64_t token;
	CHECK(RETRY(read(ends[0], &token, sizeof(token))) == sizeof(token));
	work();
	CHECK(RETRY(write(ends[1], &token, sizeof(token))) == sizeof(token));
}

static void watch_channel(void)
{
	struct pollfd watched[] = { { channels[draw(4)][0], POLLIN }, { idle_pipe[0], POLLIN } };
	struct epoll_event event;
	fd_set set;
	FD_ZERO(&set);
	FD_SET(watched[0].fd, &set);
	sigset_t nothing;
	sigemptyset(&nothing);
	unsigned way = draw(4);
	if (way == 0)
		record(poll(watched, 2, (int)draw(3) - 1));
	else if (way == 1)
		record(select(FD_SETSIZE, &set, NULL, NULL, &(struct timeval){ 0, draw(2000) }));
	else if (way == 2)
		record(epoll_wait(epoll, &event, 1, (int)draw(3) - 1));
	else
		record(ppoll(watched, 2, &(struct timespec){ 0, draw(2000000) }, &nothing));
}

static void use_file_lock(void)
{
	int fd = open("lock", O_CREAT | O_RDWR, 0600);
	CHECK(RETRY(flock(fd, LOCK_EX)) == 0);
	work();
	close(fd);
}

static void nap(void)
{
	record(usleep(draw(1000)));
}

static void send_signal(void)
{
	if (draw(4))
		pthread_kill(threads[draw(thread_count)], draw(2) ? SIGUSR1 : SIGUSR2);
	else
		kill(getpid(), SIGUSR1);
}

static void *flood(void *fd)
{
	static const char bytes[FLOOD_SIZE];
	for (size_t done = 0; done < FLOOD_SIZE;)
		done += RETRY(write((int)(long)fd, bytes + done, FLOOD_SIZE - done));
	close((int)(long)fd);
	return NULL;
}

static void drain_helper(void)
{
	int ends[2];
	char bytes[50000];
	pthread_t helper;
	CHECK((draw(2) ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) == 0);
	CHECK(pthread_create(&helper, NULL, flood, (void *)(long)ends[1]) == 0);
	for (long size; (size = RETRY(read(ends[0], bytes, sizeof(bytes)))) > 0;)
		record(size);
	pthread_join(helper, NULL);
	close(ends[0]);
}

static void *follow_script(void *seed)
{
	static void (*const steps[])(void) = {
		work,	     use_mutex,	    use_mutex,	      use_table,    use_condition,
		use_channel, use_semaphore, spin_with_pauses, spin_plainly, watch_channel,
		use_channel, use_file_lock, send_signal,      nap,	    drain_helper,
	};
	chance = (uint64_t)seed;
	pthread_barrier_wait(&barrier);
	REPEAT(STEPS)
		steps[draw(sizeof(steps) / sizeof(*steps))]();
	pthread_barrier_wait(&barrier);
	return NULL;
}

static void note_signal(int number, siginfo_t *info, void *context)
{
	record(number + chance);
}

static void make_tokens(void)
{
	pthread_mutexattr_t kinds[3];
	for (int i = 0; i < 3; i++)
		pthread_mutexattr_init(&kinds[i]);
	pthread_mutexattr_setprotocol(&kinds[1], PTHREAD_PRIO_INHERIT);
	pthread_mutexattr_setrobust(&kinds[2], PTHREAD_MUTEX_ROBUST);
	for (int i = 0; i < 3; i++)
		pthread_mutex_init(&mutexes[i], &kinds[i]);
	pthread_spin_init(&spin_lock, 0);
	for (int i = 0; i < 2; i++)
		sem_init(&semaphores[i], i, 1);
	CHECK(pipe(idle_pipe) == 0 && pipe(channels[0]) == 0);
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, channels[1]) == 0);
	CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, channels[2]) == 0);
	channels[3][0] = channels[3][1] = eventfd(0, 0);
	for (int i = 0; i < 4; i++)
		CHECK(write(channels[i][1], &(uint64_t){ 1 }, 8) == 8);
	epoll = epoll_create1(0);
	epoll_ctl(epoll, EPOLL_CTL_ADD, channels[0][0], &(struct epoll_event){ EPOLLIN });
}

int main(int argc, char **argv)
{
	chance = atol(argv[1]) * 0x9e3779b97f4a7c15;
	thread_count = 2 + draw(MOST_THREADS - 1);
	make_tokens();
	handle(SIGUSR1, note_signal, 0);
	handle(SIGUSR2, note_signal, SA_RESTART);
	pthread_barrier_init(&barrier, NULL, thread_count + 1);
	for (unsigned i = 0; i < thread_count; i++)
		pthread_create(&threads[i], NULL, follow_script, (void *)(long)draw(1 << 30));
	follow_script((void *)chance);
	for (unsigned i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	printf("%lx\n", history);
}
