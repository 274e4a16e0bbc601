#include "trace/translated.h"

#include "base/text.h"
#include "launch/clients.h"
#include "launch/engine.h"
#include "trace/hooks.h"

#include <unistd.h>

#define HOOKS "__cyg_profile_func_*,__fentry__*,__return__*,mcount,_mcount*"

static const struct trace_config *config; // Of the run that this process serves.

struct error *translated_prepare(int channel_segment, struct session_settings *out)
{
	*out = (struct session_settings){
		.code_cache_size = (uint64_t)DEFAULT_CODE_CACHE_MEGABYTES << 20,
		.is_tracing = true,
		.trace_segment = channel_segment,
		.trace_children = true,
		.ignore_client_requests = true,
	};
	return engine_find(out);
}

static void serve(struct client *client)
{
	for (enum request request; client_next_request(client, &request);) {
		if (request != REQUEST_NONE)
			shared_session_answer(&client->shared, client_answer(client, request));
		if (request == REQUEST_EXIT || request == REQUEST_FAIL)
			break;
	}
	clients_retire(client);
}

static unsigned flags_of(const struct piece *piece)
{
	if (!piece->name)
		return 0;
	if (text_matches_any("makecontext,__makecontext,makecontext@*", piece->name))
		return RANGE_MAKES_CONTEXT;
	return text_matches_any(HOOKS, piece->name) ? RANGE_UNTRACED : 0;
}

static void plan_range(const struct client *client, struct image *image, const struct piece *piece,
		       struct plan_range *range)
{
	(void)client;
	(void)image;
	range->flags |= flags_of(piece);
	range->flags |= piece->kind == PIECE_STUB ? RANGE_PLT : 0;
}

static enum exec_choice always_follow(const struct process *next, const char *path)
{
	(void)next;
	(void)path;
	return EXEC_FOLLOWED;
}

static enum exec_choice yield_to_hooks(const struct process *next, const char *path)
{
	return hooks_suffice(hooks_in_next(next, path), config) ? EXEC_WITH_HOOKS : EXEC_FOLLOWED;
}

struct error *translated_start_serving(const struct trace_job *job)
{
	static struct service service = { .serve = serve, .plan_range = plan_range };
	config = job->config;
	service.settings = job->settings;
	service.settings->hot_calls = job->config->hot_calls;
	service.settings->collector_pid = getpid();
	service.choose_exec = job->config->yields_to_hooks ? yield_to_hooks : always_follow;

	struct shared_session shared;
	struct error *error = shared_session_create(service.settings, geteuid(), &shared);
	if (error)
		return error;
	job->status->session = shared.segment;
	struct process *process = process_first(job->command, environ);
	process->pid = job->program;
	return clients_start(&service, process, shared, NULL);
}
