#include "trace/translated.h"

#include "base/log.h"
#include "base/text.h"
#include "count/launch.h"
#include "count/sink.h"

#include <unistd.h>

#define CODE_CACHE_SIZE (256ul << 20)
#define HOOKS "__cyg_profile_func_*,__fentry__*,__return__*,mcount,_mcount*"

static struct error *start(int segment, bool yields_to_hooks, char *const *command, int *status)
{
	struct count_sink sink = { 0 };
	struct count_config config = {
		.output = "/dev/null",
		.sink = &sink,
		.is_tracing = true,
		.trace_segment = segment,
		.yields_to_hooks = yields_to_hooks,
		.skip_plt = true,
		.levels = 2,
		.ignore_client_requests = true,
		.trace_children = true,
		.log_fd = STDERR_FILENO,
		.code_cache_size = CODE_CACHE_SIZE,
	};
	return launch_count(&config, command, status);
}

struct error *start_translated(const struct trace_config *config, int segment, const char *program,
			       char *const *command, int *status)
{
	(void)config;
	(void)program;
	return start(segment, false, command, status);
}

struct error *start_translated_until_hooks(const struct trace_config *config, int segment,
					   const char *program, char *const *command, int *status)
{
	(void)config;
	(void)program;
	return start(segment, true, command, status);
}

unsigned translated_trace_flags(const struct piece *piece, bool is_main_program)
{
	// The time of a library's nameless functions says more in the functions that call them.
	if (!piece->name)
		return is_main_program ? 0 : RANGE_UNTRACED;
	if (text_matches_any("makecontext,__makecontext,makecontext@*", piece->name))
		return RANGE_MAKES_CONTEXT;
	return text_matches_any(HOOKS, piece->name) ? RANGE_UNTRACED : 0;
}
