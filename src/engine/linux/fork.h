// A forked child keeps the translated code, and gets a session of its own. If no collector can
// serve one, the child goes on in a session that nobody reads.
#pragma once

#include "engine/linux/slot_memory.h"
#include "engine/thread.h"

struct forking {
	struct slot_memory slots; // With the child's session.
	int segment;
	const char *obstacle; // Why the child has no collector; NULL also if its parent has none.
};

// The lock is held from the first to the last, so that the child's copy of the engine is
// consistent. The first returns false, after a warning, if there is no room for the child.
bool fork_prepare(const struct thread *thread, bool leaves_ipc_namespace, struct forking *out);
void fork_finish_in_child(struct thread *thread, struct forking *forking);
void fork_finish_in_parent(struct forking *forking, long result);
