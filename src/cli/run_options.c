#include "cli/run_options.h"

#include "base/text.h"
#include "count/config.h"

#include <string.h>

struct error *parse_scope(const char *name, const char *value, void *config)
{
	bool *spans_process = &((struct count_config *)config)->settings.regions_span_process;
	return options_parse_either(name, value, "thread", "process", spans_process);
}

struct error *parse_threads(const char *name, const char *value, void *config)
{
	((struct count_config *)config)->threads =
		strcmp(value, "serial") == 0 ? THREADS_SERIAL : THREADS_PARALLEL;
	return text_matches_any("parallel,serial", value)
		       ? NULL
		       : error_new("write --%s=parallel or --%s=serial", name, name);
}

struct error *parse_fair_scheduling(const char *name, const char *value, void *config)
{
	((struct count_config *)config)->wants_fair_scheduling = strcmp(value, "no") != 0;
	return text_matches_any("no,yes,try", value) ? NULL
						     : error_new("--%s takes no, yes or try", name);
}

struct error *parse_instrumentation(const char *name, const char *value, void *config)
{
	struct session_settings *settings = &((struct count_config *)config)->settings;
	settings->instrument_at_start = strcmp(value, "yes") == 0;
	settings->inherits_instrumentation = strcmp(value, "inherit") == 0;
	return text_matches_any("yes,no,inherit", value)
		       ? NULL
		       : error_new("--%s takes yes, no or inherit", name);
}

static void set_time_unit(struct session_settings *settings, uint32_t nanoseconds)
{
	bool *is_wanted = settings->rare_events.is_wanted;
	settings->time_unit = nanoseconds;
	is_wanted[EVENT_SYSCALLS] = is_wanted[EVENT_SYSTEM_TIME] = nanoseconds;
	is_wanted[EVENT_SYSTEM_CPU_TIME] = nanoseconds == 1;
}

struct error *parse_time_unit(const char *name, const char *value, void *config)
{
	static const struct {
		const char *word;
		uint32_t nanoseconds;
	} units[] = { { "no", 0 },
		      { "yes", 1000000 },
		      { "msec", 1000000 },
		      { "usec", 1000 },
		      { "nsec", 1 } };
	for (size_t i = 0; i < COUNT_OF(units); i++) {
		if (strcmp(value, units[i].word) == 0) {
			set_time_unit(&((struct count_config *)config)->settings,
				      units[i].nanoseconds);
			return NULL;
		}
	}
	return error_new("--%s takes no, yes, msec, usec or nsec", name);
}
