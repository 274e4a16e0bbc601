#include "count/launch.h"

#include "base/output_file.h"
#include "base/text.h"
#include "count/choices.h"
#include "count/collector.h"
#include "count/file_name.h"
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

static bool runs_threads_serially(const struct count_config *config)
{
	if (config->threads != THREADS_UNCHOSEN)
		return config->threads == THREADS_SERIAL;
	return config->settings.repeatable || config->wants_fair_scheduling ||
	       config->dialect != DIALECT_OWN;
}

// Sets what follows from other options.
static void derive_settings(struct count_config *config)
{
	struct session_settings *settings = &config->settings;
	settings->shows_haswell |= settings->repeatable;
	settings->serial_threads = runs_threads_serially(config);
	settings->is_cachegrind = config->dialect == DIALECT_CACHEGRIND;
	settings->simulation.modifying_reads = settings->is_cachegrind;
	settings->default_rule = choices_default_rule(config);
	settings->most_callers = config->callers;
	settings->always_needs_levels = settings_count_levels(settings, &settings->default_rule);
	ARRAY_FOR_EACH(choice, config->choices) {
		if (choice->kind == CHOICE_CALLERS)
			settings->most_callers = MAX(settings->most_callers, choice->number);
		settings->always_needs_levels |=
			choice->kind == CHOICE_TRIGGER || choice->kind == CHOICE_LEVELS;
	}
}

struct error *launch_count(struct count_config *config, char *const *command, int *status)
{
	CLEANUP(free_memory) char *program = NULL;
	struct error *error = program_find(command[0], &program);
	*status = error ? STATUS_NOT_FOUND : STATUS_OWN_FAILURE;
	if (error)
		return error;

	derive_settings(config);
	struct collector_setup setup = { .config = config, .output_fd = -1 };
	struct process *process = process_first(command, environ);
	error = start(&setup, process, program, command);
	process_free(process);
	return error;
}
