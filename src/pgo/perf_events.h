// Reads the lines of `perf script` that tell of mappings and of new tasks.
#pragma once

#include "pgo/recorded_maps.h"

#define PERF_EVENT_PREFIX "PERF_RECORD_"

// `text` follows the prefix, and is changed. Returns false if it is damaged; an event of another
// kind is not.
bool perf_event_read(char *text, struct recorded_maps *maps);
