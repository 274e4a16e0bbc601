// The collector's view of a session's shared memory.
#pragma once

#include "base/error.h"
#include "channel/session.h"

#include <sys/types.h>

struct shared_session {
	struct session *session;
	int segment;
	char *groups[MAX_SLOT_GROUPS];
};

// `user` is who must be able to attach it.
struct error *shared_session_create(const struct session_settings *settings, uid_t user,
				    struct shared_session *out);
void shared_session_detach(struct shared_session *shared);

// Returns 0 or a negative errno value.
int shared_session_attach_slots(struct shared_session *shared, unsigned groups);
const struct slot *shared_session_slot(const struct shared_session *shared, uint32_t index);

// Waits a moment for a request, and returns it or REQUEST_NONE.
enum request shared_session_wait(const struct shared_session *shared);
void shared_session_answer(const struct shared_session *shared, int64_t answer);

// Whether the process has ended or called exec, or will never take up the session. `pid` is that of
// the process that asked for the session.
bool shared_session_is_deserted(const struct shared_session *shared, int pid);
