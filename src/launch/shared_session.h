// The collector's view of a session's shared memory.
#pragma once

#include "base/error.h"
#include "channel/session.h"

#include <sys/types.h>

struct attached_group {
	char *start;
	struct slot_group layout; // A checked copy, which the program cannot change.
};

struct shared_session {
	struct session *session;
	int segment;
	uid_t user;
	struct attached_group groups[MAX_SLOT_GROUPS];
	unsigned group_count;
	uint32_t slot_room; // In those groups.
};

// `user` is who must be able to attach it.
struct error *shared_session_create(const struct session_settings *settings, uid_t user,
				    struct shared_session *out);

// The session's memory may serve another process later, under the same segment number.
void shared_session_detach(struct shared_session *shared);

// The process may have been killed after making a group's segment, and before marking it for
// removal.
void shared_session_remove_orphan(const struct shared_session *shared, pid_t pid);

// Returns 0 or a negative errno value.
int shared_session_attach_slots(struct shared_session *shared, unsigned groups);
uint32_t shared_session_slot_count(const struct shared_session *shared);
const struct slot *shared_session_slot(const struct shared_session *shared, uint32_t index);

// Waits a moment for a request, and returns it or REQUEST_NONE.
enum request shared_session_wait(const struct shared_session *shared);
void shared_session_answer(const struct shared_session *shared, int64_t answer);

// Whether any process but the collector has the session.
bool shared_session_is_attached(const struct shared_session *shared);
