#include "launch/daemon.h"

#include "symbols/elf_file.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LINGER_MICROSECONDS 50000

static struct timespec start_time;

pid_t daemon_fork(void)
{
	return (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
}

// A bare root has no /dev/null. Writes to this descriptor fail, which does as well.
void daemon_release(int fd)
{
	int nothing = open("/", O_PATH);
	if (nothing >= 0 && nothing != fd) {
		dup2(nothing, fd);
		close(nothing);
	}
}

static void keep_only(int log_fd, int output_fd)
{
	int log = fcntl(log_fd, F_DUPFD, DAEMON_OUTPUT_FD + 1);
	int output = fcntl(output_fd, F_DUPFD, DAEMON_OUTPUT_FD + 1);
	for (int fd = 0; fd <= DAEMON_OUTPUT_FD; fd++)
		daemon_release(fd);
	dup2(log, STDERR_FILENO);
	dup2(output, DAEMON_OUTPUT_FD);
	closefrom(DAEMON_OUTPUT_FD + 1);
}

void daemon_detach(const char *name, int log_fd, int output_fd)
{
	clock_gettime(CLOCK_REALTIME_COARSE, &start_time);
	// The terminal's signals are for the program, whose results must still be written.
	setsid();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	elf_file_survive_truncation();
	prctl(PR_SET_NAME, name);
	keep_only(log_fd, output_fd);

	// Every image keeps its file open.
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

struct timespec daemon_start_time(void)
{
	return start_time;
}

void daemon_hold_life(_Atomic uint32_t *word)
{
	static __thread struct robust_list entry;
	static __thread struct robust_list_head head;
	entry.next = &head.list;
	head = (struct robust_list_head){ { &entry }, (char *)word - (char *)&entry };
	*word = gettid();
	syscall(SYS_set_robust_list, &head, sizeof(head));
}

void daemon_yield_to_program(void)
{
	// Not by pthread_self(), which after daemon_fork() still names the parent's thread.
	sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 });
}

void daemon_exit_after(pid_t parent)
{
	while (getppid() == parent)
		usleep(LINGER_MICROSECONDS);
	_exit(0);
}
