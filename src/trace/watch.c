#include "trace/watch.h"

#include "base/duration.h"
#include "trace/thread.h"

// A function is muted if its calls came fast and nearly all were tiny; or if they came so fast that
// recording them weighs on the run, and most were tiny.
#define FREQUENT_INTERVAL 20000
#define BURDENSOME_INTERVAL 1000

static void trigger(struct recording *recording, const struct lane *lane,
		    const struct trace_event *exit)
{
	if (recording->wanted_snapshot.reason ||
	    !archive_claim_snapshot(&recording->lanes.archive, exit->duration))
		return;
	struct timed_call call = call_of_exit(exit, lane->track);
	ARRAY_FOR_EACH(frame, lane->frames)
		call.depth += frame->call.function != 0;
	char duration[DURATION_SIZE];
	const char *name =
		recording->lanes.sites.modules.catalog->functions.items[exit->function].name;
	recording->wanted_snapshot = (struct trace_snapshot){
		exit->time,
		format_text("%s took %s", name, duration_format(exit->duration, duration)), call
	};
}

static bool is_hot(const struct function_rule *rule, uint64_t time)
{
	uint64_t interval = (time - MIN(rule->counted_since, time)) / JUDGED_CALLS;
	return (interval <= FREQUENT_INTERVAL && rule->tiny_calls >= JUDGED_CALLS * 9 / 10) ||
	       (interval <= BURDENSOME_INTERVAL && rule->tiny_calls >= JUDGED_CALLS / 2);
}

void watch_call(struct lane_context *context, struct lane *lane, const struct trace_event *exit)
{
	struct recording *recording = (struct recording *)context;
	struct function_rule *rule = &context->sites.rules.items[exit->function];
	if (watch_count_call(rule, exit->duration))
		return;
	if (exit->duration > rule->alarm) {
		trigger(recording, lane, exit);
		return;
	}
	if (rule->may_be_muted && is_hot(rule, exit->time))
		ARRAY_ADD(recording->hot_functions, exit->function);
	rule->calls = rule->tiny_calls = 0;
	rule->counted_since = exit->time;
}
