#include "timeline/event.h"

const char *pause_name(enum pause_kind kind)
{
	static const char *const names[PAUSE_KINDS] = {
		[PAUSE_BLOCKED] = "blocked",	    [PAUSE_PREEMPTED] = "preempted",
		[PAUSE_SUSPENDED] = "suspended",    [PAUSE_UNSAVED] = "not saved",
		[PAUSE_RECORDER] = "recorder",	    [PAUSE_TRANSLATING] = "translating",
		[PAUSE_DROPPED] = "events dropped",
	};
	return names[kind];
}
