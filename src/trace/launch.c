#include "trace/launch.h"

#include "base/log.h"
#include "channel/session.h"
#include "launch/daemon.h"
#include "launch/engine.h"
#include "runtime/lock.h"
#include "trace/channel.h"
#include "trace/collector.h"
#include "trace/hooks.h"
#include "trace/output.h"
#include "trace/translated.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct timespec moment = { .tv_nsec = 2000000 };

// How the user's shell left the signals, which is how the program must find them.
struct signal_state {
	sigset_t mask;
	struct sigaction on_child;
};

// Stopping and continuing work by themselves, on the whole process group.
static sigset_t awaited_signals(void)
{
	sigset_t signals;
	sigfillset(&signals);
	sigdelset(&signals, SIGTSTP);
	sigdelset(&signals, SIGTTIN);
	sigdelset(&signals, SIGTTOU);
	return signals;
}

static struct signal_state take_over_signals(void)
{
	struct signal_state old;
	sigset_t signals = awaited_signals();
	sigprocmask(SIG_BLOCK, &signals, &old.mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &old.on_child);
	return old;
}

// Returns when the collector is ready.
static void prepare_to_be_program(const struct trace_job *job, const struct signal_state *signals)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (job->status->stage == COLLECTOR_STARTING && getppid() == job->waiter)
		futex_wait(&job->status->stage, COLLECTOR_STARTING, &moment);
	if (job->status->stage != COLLECTOR_RECORDING)
		_exit(STATUS_OWN_FAILURE);
	sigaction(SIGCHLD, &signals->on_child, NULL);
	sigprocmask(SIG_SETMASK, &signals->mask, NULL);
}

// Reaps the program and its orphans. The collector is no child that wait() sees.
static void reap(const struct trace_job *job)
{
	bool has_ended = job->status->has_ended;
	int status, child;
	while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
		if (child == job->program) {
			job->status->wait_status = status;
			has_ended = true;
		}
	}
	job->status->has_descendants = child == 0;
	job->status->has_ended = has_ended;
	job->channel->doorbell++;
	futex_wake_all(&job->channel->doorbell);
}

// The terminal's signals reach the program by themselves, and so do its own.
static void wait_for_program(const struct trace_job *job)
{
	sigset_t signals = awaited_signals();
	while (!job->status->has_ended) {
		siginfo_t signal;
		if (sigwaitinfo(&signals, &signal) < 0)
			continue;
		if (signal.si_signo == SIGCHLD)
			reap(job);
		else if (signal.si_code <= SI_USER
				 ? signal.si_pid != job->program
				 : signal.si_signo == SIGHUP || signal.si_signo == SIGALRM)
			kill(job->program, signal.si_signo);
	}
}

// Returns the last stage that the collector came to.
static enum collector_stage wait_past(const struct trace_job *job, int collector,
				      enum collector_stage stage)
{
	while (job->status->stage == stage && waitpid(collector, NULL, WNOHANG | __WCLONE) == 0) {
		futex_wait(&job->status->stage, stage, &moment);
		if (job->status->has_ended && job->status->has_descendants)
			reap(job);
	}
	return job->status->stage;
}

static _Noreturn void die_by_signal(int number)
{
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, number);
	// Only the program's core is of interest.
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	_exit(128 + number);
}

static struct error *see_through(const struct trace_job *job, int collector,
				 const struct trace_output *output, int *status)
{
	// Whoever waits for the program to close these must not wait for this process too.
	daemon_release(STDIN_FILENO);
	daemon_release(STDOUT_FILENO);
	if (wait_past(job, collector, COLLECTOR_STARTING) == COLLECTOR_STARTING)
		kill(job->program, SIGKILL);
	wait_for_program(job);
	enum collector_stage stage = wait_past(job, collector, COLLECTOR_RECORDING);
	if (stage == COLLECTOR_FAILED)
		return NULL;
	if (stage < COLLECTOR_LINGERING)
		return error_new("the collector was killed, so %s is truncated", output->path);
	if (stage == COLLECTOR_LINGERING) {
		log_note("processes that the program left running are still being recorded in %s",
			 output->path);
	} else {
		// The collector stays for as long as it serves a process that was left running.
		if (!job->status->has_descendants)
			waitpid(collector, NULL, __WCLONE);
		trace_output_unlock(output);
		if (!job->status->has_failed_to_start)
			trace_output_describe(output);
	}
	struct error *error = trace_output_deliver(output);
	if (error)
		return error;
	if (WIFSIGNALED(job->status->wait_status))
		die_by_signal(WTERMSIG(job->status->wait_status));
	*status = WEXITSTATUS(job->status->wait_status);
	return NULL;
}

static struct error *check_program(const char *program, int *status)
{
	struct stat file;
	bool exists = stat(program, &file) == 0;
	if (exists && S_ISREG(file.st_mode) && eaccess(program, X_OK) == 0)
		return NULL;
	*status = !exists && errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	if (exists)
		errno = S_ISDIR(file.st_mode) ? EISDIR : EACCES;
	return error_from_errno("cannot run %s", program);
}

// No file may take the number of a stream that the user has closed. The program finds it closed.
static void fill_standard_streams(void)
{
	int fd;
	while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
		;
	close_fd(&fd);
}

// Turns this child into the program. `segment` is the channel's.
static _Noreturn void become_program(const struct trace_job *job, int segment, const char *program)
{
	int status = STATUS_OWN_FAILURE;
	if (job->config->translate)
		log_error(engine_exec(job->settings, job->status->session, program, job->command));
	else
		log_error(hooks_exec(segment, program, job->command, &status));
	job->status->has_failed_to_start = true;
	_exit(status);
}

struct error *launch_trace(const struct trace_config *config, const char *program,
			   char *const *command, int *status)
{
	CLEANUP(trace_output_close) struct trace_output output = { .fd = -1, .stream = -1 };
	struct session_settings settings;
	struct trace_job job = { config, command, &settings, .waiter = getpid() };
	int segment = -1;
	*status = STATUS_OWN_FAILURE;
	fill_standard_streams();
	job.status = mmap(NULL, sizeof(*job.status), PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (job.status == MAP_FAILED)
		return error_from_errno("cannot map memory");
	struct error *error = check_program(program, status);
	error = error ?: channel_create(config, &segment, &job.channel);
	if (!error && config->translate)
		error = translated_prepare(segment, &settings);
	error = error ?: trace_output_open(config->output, &output);
	if (error)
		return error;

	struct signal_state signals = take_over_signals();
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	job.output_fd = output.fd;
	job.program = fork();
	if (job.program == 0) {
		prepare_to_be_program(&job, &signals);
		become_program(&job, segment, program);
	}
	int collector = job.program < 0 ? -1 : daemon_fork();
	if (collector == 0)
		trace_collector_run(&job);
	return collector < 0 ? error_from_errno("cannot start a process")
			     : see_through(&job, collector, &output, status);
}
