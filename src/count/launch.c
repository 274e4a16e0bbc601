#include "count/launch.h"

#include "base/output_file.h"
#include "base/text.h"
#include "count/collector.h"
#include "count/directory.h"
#include "count/file_name.h"
#include "count/saved_code.h"
#include "launch/daemon.h"
#include "launch/engine.h"
#include "launch/program.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static struct error *prepare_output(struct collector_setup *setup, const struct process *process)
{
	struct error *error = file_name_check(setup->config->output, process,
					      setup->config->settings.trace_children);
	if (error)
		return error;
	CLEANUP(free_memory) char *path = file_name_expand(setup->config->output, process);
	if (directory_is_named(setup->config->output))
		return directory_make(path);
	struct stat status;
	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return error_new(
			"cannot write %s: Is a directory; to put the files there, write %s/", path,
			path);
	// Such a name means something else in the collector, so it is opened here.
	if (!output_names_descriptor(path))
		return output_check(path);
	setup->output_fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	return setup->output_fd < 0 ? error_from_errno("cannot write %s", path) : NULL;
}

static struct error *prepare_log(struct collector_setup *setup, const struct process *process)
{
	const struct count_config *config = setup->config;
	if (!config->log_file) {
		setup->log_fd = (int)MIN(config->log_fd, INT_MAX);
		bool usable = setup->log_fd == STDERR_FILENO || fcntl(setup->log_fd, F_GETFD) >= 0;
		return usable ? NULL
			      : error_from_errno("cannot log to descriptor %d", setup->log_fd);
	}
	struct error *error = file_name_check(config->log_file, process, false);
	if (error)
		return error;
	CLEANUP(free_memory) char *path = file_name_expand(config->log_file, process);
	setup->log_fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
	return setup->log_fd < 0 ? error_from_errno("cannot write %s", path) : NULL;
}

static struct error *start(struct collector_setup *setup, struct process *process,
			   const char *program, char *const *command)
{
	struct session_settings *settings = &setup->config->settings;
	struct error *error = engine_find(settings);
	error = error ?: prepare_output(setup, process);
	error = error ?: prepare_log(setup, process);
	struct shared_session shared;
	error = error ?: shared_session_create(settings, geteuid(), &shared);
	if (error)
		return error;

	pid_t collector = daemon_fork();
	if (collector < 0)
		return error_from_errno("cannot start the collector");
	if (collector == 0)
		collector_run(setup, process, shared);
	shared.session->settings.collector_pid = collector;
	error = engine_exec(settings, shared.segment, program, command);
	kill(collector, SIGKILL);
	return error;
}

struct error *launch_count(struct count_config *config, char *const *command, int *status)
{
	CLEANUP(free_memory) char *program = NULL;
	struct error *error = program_find(command[0], &program);
	*status = error ? STATUS_NOT_FOUND : STATUS_OWN_FAILURE;
	if (error)
		return error;

	config->uses_disk_cache = config->settings.reuses_code;
	config->settings.reuses_code &= saved_code_suits(config);
	struct collector_setup setup = { .config = config, .output_fd = -1 };
	struct process *process = process_first(command, environ);
	error = start(&setup, process, program, command);
	process_free(process);
	return error;
}
