//     PERF_RECORD_MMAP2 71/71: [0x55d0c000(0x13000) @ 0x4000 fd:01 2231 0]: r-xp /usr/bin/dash
//     PERF_RECORD_MMAP2 71/71: [0x55d0c000(0x13000) @ 0x4000 <be6397dd>]: r-xp /usr/bin/dash
//     PERF_RECORD_MMAP 71/71: [0x55d0c000(0x13000) @ 0x4000]: x /usr/bin/dash
//     PERF_RECORD_FORK(72:72):(71:71)
#include "pgo/perf_events.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

#define KERNEL_PID UINT32_MAX // Printed as -1.
#define DELETED_MARK " (deleted)"

static bool read_mapping(char *text, struct recorded_maps *maps)
{
	struct mmap_event event = { 0 };
	int length = 0;
	sscanf(text, " %" SCNu32 "/%" SCNu32 ": [%" SCNx64 "(%" SCNx64 ") @ %" SCNx64 "%n",
	       &event.pid, &event.tid, &event.start, &event.size, &event.offset, &length);
	char *details = text + length, *details_end = length ? strstr(details, "]: ") : NULL;
	char *permissions = details_end ? details_end + strlen("]: ") : NULL;
	char *space = permissions ? strchr(permissions, ' ') : NULL;
	if (!space)
		return false;
	*details_end = *space = 0;

	char *id = strchr(details, '<'), *path = space + 1;
	if (id) {
		*strchrnul(id, '>') = 0;
		event.build_id = id[1] ? id + 1 : NULL;
	}
	if (text_ends_with(text_trim_end(path), DELETED_MARK))
		path[strlen(path) - strlen(DELETED_MARK)] = 0;
	event.path = path;
	if (strchr(permissions, 'x') && event.pid != KERNEL_PID)
		recorded_maps_add(maps, &event);
	return true;
}

static bool read_fork(const char *text, struct recorded_maps *maps)
{
	uint32_t pid, tid, parent;
	if (sscanf(text, "FORK(%" SCNu32 ":%" SCNu32 "):(%" SCNu32, &pid, &tid, &parent) != 3)
		return false;
	recorded_maps_fork(maps, pid, tid, parent);
	return true;
}

bool perf_event_read(char *text, struct recorded_maps *maps)
{
	if (text_after(text, "MMAP"))
		return read_mapping(strchrnul(text, ' '), maps);
	return !text_after(text, "FORK") || read_fork(text, maps);
}
