#include "count/launch.h"

#include "base/output_file.h"
#include "base/own_file.h"
#include "base/text.h"
#include "count/choices.h"
#include "count/collector.h"
#include "count/file_name.h"
#include "launch/daemon.h"
#include "launch/program.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static struct error *prepare_output(struct collector_setup *setup, const struct process *process)
{
	struct error *error =
		file_name_check(setup->config->output, process, setup->config->trace_children);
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

static struct error *exec_engine(const char *engine, int segment, const char *program,
				 char *const *command)
{
	char segment_text[16];
	snprintf(segment_text, sizeof(segment_text), "%d", segment);
	text_list arguments = { 0 };
	ARRAY_OF(char *) environment = { 0 };
	ARRAY_ADD(arguments, engine);
	ARRAY_ADD(arguments, segment_text);
	ARRAY_ADD(arguments, program);
	do
		ARRAY_ADD(arguments, *command);
	while (*command++);
	for (char **variable = environ; variable && *variable; variable++)
		ARRAY_ADD(environment, format_text("%c%s", ENGINE_VARIABLE_PREFIX, *variable));
	ARRAY_ADD(environment, NULL);

	execve(engine, (char *const *)arguments.items, environment.items);
	struct error *error = error_from_errno("cannot start %s", engine);
	ARRAY_FOR_EACH(variable, environment)
		free(*variable);
	free(environment.items);
	free(arguments.items);
	return error;
}

static struct error *start(struct collector_setup *setup, struct process *process,
			   const char *program, char *const *command)
{
	struct shared_session shared;
	if (!realpath("/proc/self/exe", setup->settings.command_path))
		return error_from_errno("cannot read /proc/self/exe; is /proc mounted?");
	struct error *error = own_file_find("everycall-engine", "libexec/everycall", setup->settings.engine_path) ?: prepare_output(setup, process)
			      ?: prepare_log(setup, process) ?: shared_session_create(&setup->settings, geteuid(), &shared);
	if (error)
		return error;

	pid_t collector = daemon_fork();
	if (collector < 0)
		return error_from_errno("cannot start the collector");
	if (collector == 0)
		collector_run(setup, process, shared);
	shared.session->settings.collector_pid = collector;
	error = exec_engine(setup->settings.engine_path, shared.segment, program, command);
	kill(collector, SIGKILL);
	return error;
}

static struct session_settings settings_for(const struct count_config *config)
{
	struct session_settings settings = {
		.code_cache_size = config->code_cache_size,
		.most_values = MIN(config->most_values, UINT32_MAX),
		.most_callers = config->callers,
		.trace_children = config->trace_children,
		.separate_threads = config->separate_threads,
		.skip_direct_recursion = config->skip_direct_recursion,
		.instrument_at_start = config->instrument_at_start,
		.collect_at_start = config->collect_at_start,
		.regions_span_process = config->regions_span_process,
		.collect_jumps = config->collect_jumps,
		.collect_jumps_to_entry = config->collect_jumps_to_entry,
		.ignore_client_requests = config->ignore_client_requests,
		.rare_events = config->columns.rare_events,
		.blocks_per_dump = config->blocks_per_dump,
		.shows_haswell = config->shows_haswell || config->repeatable,
		.is_cachegrind = config->dialect == DIALECT_CACHEGRIND,
		.is_tracing = config->is_tracing,
		.trace_segment = config->trace_segment,
		.repeatable = config->repeatable,
		.simulation = config->columns.simulation,
		.default_rule = choices_default_rule(config),
	};
	settings.always_needs_levels = settings_count_levels(&settings, &settings.default_rule);
	settings.simulation.modifying_reads = settings.is_cachegrind;
	ARRAY_FOR_EACH(choice, config->choices) {
		if (choice->kind == CHOICE_CALLERS)
			settings.most_callers = MAX(settings.most_callers, choice->number);
		settings.always_needs_levels |=
			choice->kind == CHOICE_TRIGGER || choice->kind == CHOICE_LEVELS;
	}
	return settings;
}

struct error *launch_count(const struct count_config *config, char *const *command, int *status)
{
	CLEANUP(free_memory) char *program = NULL;
	struct error *error = program_find(command[0], &program);
	*status = error ? STATUS_NOT_FOUND : STATUS_OWN_FAILURE;
	if (error)
		return error;

	struct collector_setup setup = {
		.config = config,
		.settings = settings_for(config),
		.output_fd = -1,
	};
	struct process *process = process_first(command, environ);
	error = start(&setup, process, program, command);
	process_free(process);
	return error;
}
