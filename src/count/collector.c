#include "count/collector.h"

#include "base/disk_cache.h"
#include "base/log.h"
#include "base/text.h"
#include "count/directory.h"
#include "count/file_name.h"
#include "count/plan.h"
#include "count/process_files.h"
#include "count/run.h"
#include "count/run_summary.h"
#include "count/serve.h"
#include "count/sink.h"
#include "launch/clients.h"
#include "launch/daemon.h"
#include "launch/images.h"

#include <unistd.h>

static struct collector_setup setup;

static void serve(struct client *client)
{
	serve_client(client, setup.config, setup.output_fd >= 0 ? DAEMON_OUTPUT_FD : -1);
}

static void plan_range(const struct client *client, struct image *image, const struct piece *piece,
		       struct plan_range *range)
{
	plan_apply_options(setup.config, client->shared.session, image, piece, range);
}

static uint32_t object_flags(const struct image *image)
{
	return plan_object_flags(setup.config, image);
}

static enum exec_choice choose_exec(const struct process *next, const char *path)
{
	const struct count_config *config = setup.config;
	if (config->skipped_children && text_matches_any(config->skipped_children, path))
		return EXEC_UNPROFILED;
	for (size_t i = 1; config->skipped_by_argument && i < next->command.count; i++)
		if (text_matches_any(config->skipped_by_argument, next->command.items[i]))
			return EXEC_UNPROFILED;
	return EXEC_FOLLOWED;
}

// No child may take the names that the user expects the first process's files under.
static void name_files(struct count_config *config, const struct process *first)
{
	if (directory_is_named(config->output))
		config->output = directory_take_name(config->output, first);
	CLEANUP(free_memory) char *profile = file_name_expand(config->output, first);
	file_name_reserve(profile, first);
	if (config->log_file) {
		CLEANUP(free_memory) char *log = file_name_expand(config->log_file, first);
		process_files_of(first)->log = file_name_claim(log, first);
	}
}

void collector_run(const struct collector_setup *given, struct process *first,
		   struct shared_session shared)
{
	int parent = first->pid;
	setup = *given;
	struct count_config *config = setup.config;
	config->settings.collector_pid = getpid();
	daemon_detach("everycall-coll", setup.log_fd, setup.output_fd);
	char prefix[32];
	snprintf(prefix, sizeof(prefix), "==%d== ", parent);
	if (config->dialect != DIALECT_OWN)
		log_set_prefix(prefix);
	if (!config->uses_debuginfod)
		unsetenv("DEBUGINFOD_URLS");
	if (config->uses_disk_cache)
		disk_cache_enable();
	memory_keep_freed();
	name_files(config, first);
	run_start(first->pid);
	run_summary_start(config);
	images_configure(config->inlined_functions, true);

	struct service service = { &config->settings, serve, plan_range, object_flags,
				   choose_exec };
	struct error *error = config->sink ? sink_start(config->sink) : NULL;
	error = error ?: clients_start(&service, first, shared, NULL);
	if (error) {
		log_error(error);
		_exit(1);
	}
	clients_wait_for_all();
	daemon_exit_after(parent);
}
