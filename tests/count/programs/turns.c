// Threads that wait for each other, or for something outside, in many ways. Each scenario checks
// what the kernel promises, and so passes natively too.
#include "scenario.h"

#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <time.h>

#define LARGE 1000000

static _Atomic int stage, handled;
static int ends[2];
static char sent[LARGE], received[LARGE];

static pthread_t start(void (*function)(void))
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, (void *(*)(void *))(void *)function, NULL) == 0);
	return thread;
}

static void join(pthread_t thread)
{
	CHECK(pthread_join(thread, NULL) == 0);
}

// Long enough for another thread to have begun its wait.
static void nap(void)
{
	usleep(20000);
}

static void spin_until_told(void)
{
	while (!stage)
		;
}

static void wait_for_ever(void)
{
	for (;;)
		pause();
}

static void count_signal(int number, siginfo_t *info, void *context)
{
	handled++;
}

// ---- Slices

static volatile int last_runner, switches;

static void count_switches(void)
{
	int self = ++stage;
	REPEAT(1000000) {
		switches += last_runner != self;
		last_runner = self;
	}
}

SCENARIO(slices)
{
	pthread_t other = start(count_switches);
	count_switches();
	join(other);
	printf("%d\n", switches);
}

static void answer_by_spinning(void)
{
	for (int round = 0; round < 20; round++, stage++)
		while (stage % 2 == 0)
			;
}

SCENARIO(spinning)
{
	pthread_t other = start(answer_by_spinning);
	for (int round = 0; round < 20; round++) {
		stage++;
		while (stage % 2)
			round % 2 ? __builtin_ia32_pause() : (void)sched_yield();
	}
	join(other);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void hog_mutex(void)
{
	while (!stage) {
		pthread_mutex_lock(&mutex);
		REPEAT(300000)
			NOPS(1);
		pthread_mutex_unlock(&mutex);
	}
}

SCENARIO(hogged_mutex)
{
	pthread_t hog = start(hog_mutex);
	nap();
	pthread_mutex_lock(&mutex);
	stage = 1;
	pthread_mutex_unlock(&mutex);
	join(hog);
}

// ---- Work that is shared

#define JOBS 2000
#define LONGEST_QUEUE 8

static pthread_cond_t queue_changed = PTHREAD_COND_INITIALIZER;
static int jobs_queued, jobs_taken;

static void take_jobs(void)
{
	for (int job = 1; job;) {
		pthread_mutex_lock(&mutex);
		while (!jobs_queued && jobs_taken < JOBS)
			pthread_cond_wait(&queue_changed, &mutex);
		job = jobs_queued ? (jobs_queued--, ++jobs_taken) : 0;
		pthread_cond_broadcast(&queue_changed);
		pthread_mutex_unlock(&mutex);
		REPEAT(job % 200) {
			void *volatile block = malloc(job + repeat_);
			free(block);
		}
	}
}

SCENARIO(queue)
{
	pthread_t workers[] = { start(take_jobs), start(take_jobs), start(take_jobs) };
	REPEAT(JOBS) {
		pthread_mutex_lock(&mutex);
		while (jobs_queued == LONGEST_QUEUE)
			pthread_cond_wait(&queue_changed, &mutex);
		jobs_queued++;
		pthread_cond_broadcast(&queue_changed);
		pthread_mutex_unlock(&mutex);
	}
	for (int i = 0; i < 3; i++)
		join(workers[i]);
}

static void fill_and_free_list(void)
{
	void **head = NULL, **block;
	for (int i = 0; i < 8000; i++, head = block)
		*(block = malloc(16 + i % 4 * 16)) = head;
	for (; head; head = block) {
		block = *head;
		free(head);
	}
}

// The threads share nothing but the allocator, whose arenas pass from those that have ended.
SCENARIO(arenas)
{
	pthread_t workers[4];
	for (int i = 0; i < 4; i++)
		workers[i] = start(fill_and_free_list);
	for (int i = 0; i < 4; i++)
		join(workers[i]);
}

// ---- Time

static long long now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ll + time.tv_nsec;
}

static fd_set set_of(int fd)
{
	fd_set set;
	FD_ZERO(&set);
	FD_SET(fd, &set);
	return set;
}

static void time_out_in_way(int way)
{
	const struct timespec delay = { 0, 5000000 };
	int word = 0;
	fd_set set = set_of(ends[0]);
	sigset_t signals;
	sigfillset(&signals);
	struct timeval left = { 0, 5000 };
	if (way == 0)
		CHECK(nanosleep(&delay, NULL) == 0);
	else if (way == 1 || way == 2)
		CHECK(syscall(SYS_futex, &word, way == 1 ? FUTEX_WAIT : FUTEX_WAIT_PRIVATE, 0,
			      &delay) < 0 &&
		      errno == ETIMEDOUT);
	else if (way == 3)
		CHECK(select(ends[0] + 1, &set, NULL, NULL, &left) == 0 &&
		      !FD_ISSET(ends[0], &set) && !left.tv_usec);
	else if (way == 4)
		CHECK(ppoll(&(struct pollfd){ ends[0], POLLIN }, 1, &delay, &signals) == 0);
	else if (way == 5)
		CHECK(sigtimedwait(&signals, NULL, &delay) < 0 && errno == EAGAIN);
	else if (way == 6)
		CHECK(pselect(ends[0] + 1, &set, NULL, NULL, &delay, &signals) == 0);
	else
		CHECK(read(ends[0], received, 1) < 0 && errno == EAGAIN);
}

static void time_out_in_every_way(void)
{
	for (int way = 0; way < 8; way++) {
		long long before = now();
		time_out_in_way(way);
		CHECK(now() - before >= 5000000);
	}
}

SCENARIO(timeouts)
{
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 0, 20000 },
		   sizeof(struct timeval));
	pthread_t spinner = start(spin_until_told);
	time_out_in_every_way();
	stage = 1;
	join(spinner);

	// Now no thread runs meanwhile. During the last wait, the only other thread ends.
	join(start(time_out_in_every_way));
	start(nap);
	CHECK(syscall(SYS_futex, &(int){ 0 }, FUTEX_WAIT, 0, &(struct timespec){ 0, 40000000 }) <
		      0 &&
	      errno == ETIMEDOUT);
}

// ---- Futexes

static int words[2];

static long futex(int *word, int operation, int value, long second_value, int third_value)
{
	return syscall(SYS_futex, word, operation | FUTEX_PRIVATE_FLAG, value, second_value,
		       &words[1], third_value);
}

static void wait_on_word(void)
{
	CHECK(futex(words, FUTEX_WAIT_BITSET, 0, 0, 1 << stage++) == 0);
}

SCENARIO(futex_operations)
{
	pthread_t waiters[6];
	for (int i = 0; i < 6; i++)
		waiters[i] = start(wait_on_word);
	nap();
	CHECK(futex(words, FUTEX_WAIT, 1, 0, 0) < 0 && errno == EAGAIN);
	CHECK(futex(NULL, FUTEX_WAIT, 1, 0, 0) < 0 && errno == EFAULT);
	CHECK(futex(words, FUTEX_WAKE_BITSET, 9, 0, 1 << 2 | 1 << 9) == 1);
	CHECK(futex(words, FUTEX_CMP_REQUEUE, 1, 2, 7) < 0 && errno == EAGAIN);
	CHECK(futex(words, FUTEX_CMP_REQUEUE, 1, 2, 0) == 3);
	CHECK(futex(words, FUTEX_WAKE_OP, 1, 1, FUTEX_OP(FUTEX_OP_ADD, 5, FUTEX_OP_CMP_EQ, 0)) ==
	      2);
	CHECK(futex(words, FUTEX_WAKE_OP, 1, 1, FUTEX_OP(FUTEX_OP_ADD, 5, FUTEX_OP_CMP_LT, 5)) ==
	      1);
	CHECK(words[1] == 10 && futex(words, FUTEX_WAKE, 9, 0, 0) == 0);
	CHECK(futex(&words[1], FUTEX_WAKE, 9, 0, 0) == 1);
	for (int i = 0; i < 6; i++)
		join(waiters[i]);
}

static void wait_on_two_words(void)
{
	struct futex_waitv list[] = { { 0, (uintptr_t)&words[0], FUTEX_32 | FUTEX_PRIVATE_FLAG },
				      { 0, (uintptr_t)&words[1], FUTEX_32 | FUTEX_PRIVATE_FLAG } };
	CHECK(syscall(SYS_futex_waitv, list, 2, 0, NULL, 0) == 1 || errno == ENOSYS);
	stage = 1;
}

SCENARIO(several_words)
{
	pthread_t waiter = start(wait_on_two_words);
	while (!stage)
		futex(&words[1], FUTEX_WAKE, 1, 0, 0);
	join(waiter);
}

static void die_with_mutex(void)
{
	pthread_mutex_lock(&mutex);
	stage = 1;
	nap();
}

SCENARIO(dead_owners)
{
	for (int inherits = 0; inherits < 2; inherits++, stage = 0) {
		pthread_mutexattr_t kind;
		pthread_mutexattr_init(&kind);
		pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
		pthread_mutexattr_setprotocol(&kind,
					      inherits ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
		pthread_mutex_init(&mutex, &kind);
		pthread_t owner = start(die_with_mutex);
		spin_until_told();
		CHECK(pthread_mutex_lock(&mutex) == EOWNERDEAD);
		pthread_mutex_unlock(&mutex);
		join(owner);
	}
}

// ---- Descriptors

static void write_in_pieces(void)
{
	struct iovec pieces[] = { { sent, 10 }, { sent, 0 }, { sent + 10, LARGE - 10 } };
	struct msghdr message = { .msg_iov = pieces, .msg_iovlen = 3 };
	CHECK(write(ends[1], sent, LARGE) == LARGE);
	CHECK((stage ? sendmsg(ends[1], &message, 0) : writev(ends[1], pieces, 3)) == LARGE);
	close(ends[1]);
}

static void read_both_writes(void)
{
	pthread_t writer = start(write_in_pieces);
	REPEAT(2) {
		memset(received, 0, LARGE);
		if (stage)
			CHECK(recv(ends[0], received, LARGE, MSG_WAITALL) == LARGE);
		for (long done = 0, size; !stage && done < LARGE; done += size)
			CHECK((size = read(ends[0], received + done, LARGE - done)) > 0);
		CHECK(memcmp(sent, received, LARGE) == 0);
	}
	CHECK(read(ends[0], received, 1) == 0);
	join(writer);
}

static void open_for_writing(void)
{
	ends[1] = open("fifo", O_WRONLY);
}

SCENARIO(large_writes)
{
	for (int i = 0; i < LARGE; i++)
		sent[i] = (char)(i % 251);
	CHECK(pipe(ends) == 0);
	read_both_writes();

	CHECK(mkfifo("fifo", 0600) == 0);
	pthread_t opener = start(open_for_writing);
	ends[0] = open("fifo", O_RDONLY);
	join(opener);
	unlink("fifo");
	read_both_writes();

	stage = 1;
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	read_both_writes();
}

static void echo_one_client(void)
{
	int client = accept(ends[0], NULL, NULL), epoll = epoll_create1(0);
	struct epoll_event event = { EPOLLIN | EPOLLET };
	epoll_ctl(epoll, EPOLL_CTL_ADD, client, &event);
	for (char byte; epoll_wait(epoll, &event, 1, -1) == 1 && read(client, &byte, 1) == 1;)
		CHECK(write(client, &byte, 1) == 1);
}

SCENARIO(loopback)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(bind(ends[0], (void *)&address, sizeof(address)) == 0 && listen(ends[0], 1) == 0);
	getsockname(ends[0], (void *)&address, &(socklen_t){ sizeof(address) });
	pthread_t server = start(echo_one_client);
	nap();
	int client = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(connect(client, (void *)&address, sizeof(address)) == 0);
	for (char byte = 0, echo; byte < 50; byte++)
		CHECK(write(client, &byte, 1) == 1 && read(client, &echo, 1) == 1 && echo == byte);
	close(client);
	join(server);
}

static void read_one_byte(void)
{
	CHECK(read(ends[0], received, 1) == 1);
}

// Calls that are not ready may still return at once, and a closed descriptor's read goes on.
SCENARIO(odd_descriptors)
{
	CHECK(pipe(ends) == 0);
	pthread_t reader = start(read_one_byte);
	nap();
	CHECK(read(ends[0], received, 0) == 0);
	CHECK(read(ends[1], received, 1) < 0 && errno == EBADF);
	CHECK(accept(ends[0], NULL, NULL) < 0 && errno == ENOTSOCK);
	CHECK(epoll_wait(ends[0], &(struct epoll_event){ 0 }, 1, -1) < 0 && errno == EINVAL);
	CHECK(nanosleep(&(struct timespec){ 0, -1 }, NULL) < 0 && errno == EINVAL);
	close(ends[0]);
	CHECK(write(ends[1], "", 1) == 1);
	join(reader);
}

static void hang_up(void)
{
	nap();
	close(ends[0]);
	wait_for_ever();
}

// The write has sent some bytes, and so raises no SIGPIPE. A hang-up is no exceptional condition.
SCENARIO(peer_hangs_up)
{
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	CHECK(setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){ PAGE }, sizeof(int)) == 0);
	start(hang_up);
	long written = write(ends[1], sent, LARGE);
	CHECK(written > 0 && written < LARGE);
	fd_set exceptional = set_of(ends[1]);
	CHECK(select(ends[1] + 1, NULL, NULL, &exceptional, &(struct timeval){ 0, 20000 }) == 0);
}

static sem_t has_read;

static void read_from_own_pipe(void)
{
	int own[2];
	nap();
	CHECK(unshare(CLONE_FILES) == 0 && pipe(own) == 0);
	if (!fork()) {
		nap();
		_exit(write(own[1], "", 1));
	}
	CHECK(read(own[0], received, 1) == 1);
	sem_post(&has_read);
}

SCENARIO(unshared_descriptors)
{
	sem_init(&has_read, 0, 0);
	pthread_t reader = start(read_from_own_pipe);
	CHECK(sem_wait(&has_read) == 0);
	join(reader);
}

static void receive_empty_datagram(void)
{
	CHECK(poll(&(struct pollfd){ ends[0], POLLIN }, 1, 10000) == 1);
	CHECK(read(ends[0], received, 1) == 0);
}

SCENARIO(empty_datagram)
{
	CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
	pthread_t receiver = start(receive_empty_datagram);
	CHECK(write(ends[1], "", 0) == 0);
	join(receiver);
}

static void poll_and_read(void)
{
	CHECK(poll(&(struct pollfd){ ends[0], POLLIN }, 1, -1) == 1);
	read_one_byte();
}

// The filter forbids calls that the scheduler has a use for, and that this program never makes.
SCENARIO(filtered)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_ppoll, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_preadv2, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_pwritev2, 1, 0),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
	};
	CHECK(pipe(ends) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 6, steps }) == 0);
	pthread_t poller = start(poll_and_read);
	nap();
	CHECK(write(ends[1], "", 1) == 1);
	join(poller);
}

static void answer_by_semaphores(void)
{
	REPEAT(20)
		CHECK(semop(ends[0], &(struct sembuf){ 0, -1 }, 1) == 0 &&
		      semop(ends[0], &(struct sembuf){ 1, 1 }, 1) == 0);
}

SCENARIO(system_v)
{
	ends[0] = semget(IPC_PRIVATE, 2, 0600);
	pthread_t other = start(answer_by_semaphores);
	REPEAT(20)
		CHECK(semop(ends[0], &(struct sembuf){ 0, 1 }, 1) == 0 &&
		      semop(ends[0], &(struct sembuf){ 1, -1 }, 1) == 0);
	join(other);
	semctl(ends[0], 0, IPC_RMID);
}

// ---- Signals

static void be_interrupted(void)
{
	struct timespec left = { 0 };
	sigset_t blocked, before;
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	CHECK(read(ends[0], received, 1) < 0 && errno == EINTR && handled == 2);
	CHECK(poll(&(struct pollfd){ ends[0], POLLIN }, 1, -1) < 0 && errno == EINTR);
	CHECK(nanosleep(&(struct timespec){ 100 }, &left) < 0 && left.tv_sec > 50 &&
	      left.tv_sec < 100);
	CHECK(futex(words, FUTEX_WAIT, 0, 0, 0) < 0 && errno == EINTR && handled == 6);
	pthread_sigmask(SIG_BLOCK, &blocked, &before);
	CHECK(sigsuspend(&before) < 0 && handled == 7);
	CHECK(sigwaitinfo(&blocked, NULL) == SIGUSR1);
	CHECK(read(signalfd(-1, &blocked, 0), received, 128) == 128 && handled == 7);
	fd_set readable = set_of(ends[0]);
	CHECK(select(ends[0] + 1, &readable, NULL, NULL, NULL) < 0 && errno == EINTR);
}

// SIGUSR2 restarts the calls that can be restarted.
SCENARIO(signals)
{
	CHECK(pipe(ends) == 0);
	handle(SIGUSR1, count_signal, 0);
	handle(SIGUSR2, count_signal, SA_RESTART);
	pthread_t other = start(be_interrupted);
	for (const char *which = "2122211112"; *which; which++) {
		nap();
		pthread_kill(other, *which == '1' ? SIGUSR1 : SIGUSR2);
	}
	join(other);
}

// The C library sends signals for both.
SCENARIO(cancellation)
{
	CHECK(pipe(ends) == 0);
	pthread_t others[] = { start(read_one_byte), start(wait_for_ever), start(spin_until_told) };
	nap();
	CHECK(setgid(getgid()) == 0);
	stage = 1;
	for (int i = 0; i < 3; i++)
		pthread_cancel(others[i]), join(others[i]);
}

// ---- Processes, and events from outside

static void spawn_children(void)
{
	int status;
	pid_t child = fork();
	if (!child) {
		spinning();
		_exit(3);
	}
	CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 3);
	CHECK(posix_spawnp(&child, "true", NULL, NULL, (char *[]){ "true", NULL }, environ) == 0);
	CHECK(waitpid(child, &status, 0) == child && status == 0);
	CHECK(execl("/dev/null", "null", NULL) < 0);
	execlp("echo", "echo", "replaced", NULL);
}

SCENARIO(processes)
{
	start(spin_until_told);
	start(wait_for_ever);
	join(start(spawn_children));
}

static pthread_t first_thread;

static void outlive_first(void)
{
	join(first_thread);
	start(spin_until_told);
	nap();
	puts("last");
	exit(0);
}

SCENARIO(first_ends_first)
{
	first_thread = pthread_self();
	start(outlive_first);
	nap();
	pthread_exit(NULL);
}

static void wait_for_outside(void)
{
	sem_t *shared = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(sem_init(shared, 1, 0) == 0 && pipe(ends) == 0);
	pid_t parent = getpid();
	if (fork() == 0) {
		nap(), sem_post(shared);
		nap(), write(ends[1], "", 1);
		nap(), kill(parent, SIGUSR1);
		_exit(0);
	}
	CHECK(sem_wait(shared) == 0);
	read_one_byte();
	while (!handled)
		usleep(1000);
	CHECK(wait(NULL) > 0);
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);
	timerfd_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 5000000 }, NULL);
	CHECK(read(timer, received, 8) == 8);
	handled = 0;
}

// First beside a thread that sleeps, and then beside one that spins.
SCENARIO(outside)
{
	handle(SIGUSR1, count_signal, SA_RESTART);
	join(start(wait_for_outside));
	pthread_t waiter = start(wait_for_outside);
	start(spin_until_told);
	join(waiter);
}

static void wait_on_condition(void)
{
	static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
	pthread_mutex_lock(&mutex);
	for (;;)
		pthread_cond_wait(&never, &mutex);
}

// Ends with its input.
SCENARIO(idle)
{
	start(wait_on_condition);
	start(wait_for_ever);
	nap();
	puts("ready");
	CHECK(read(0, received, 1) == 0);
}

SCENARIO(busy)
{
	start(spin_until_told);
	start(spin_until_told);
	idle();
}
