#include "engine/linux/fork.h"

#include "channel/session_tables.h"
#include "engine/cache/saved_code.h"
#include "engine/collection.h"
#include "engine/collector.h"
#include "engine/linux/advice.h"
#include "engine/linux/memory_locks.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

static bool prepare_slot(const struct thread *thread, struct forking *forking)
{
	if (threads_prepare_fork(thread, &forking->slots))
		return true;
	forking->obstacle = forking->slots.problem;
	slot_memory_release(&forking->slots);
	return false;
}

// The session is NULL if there is none to be had.
static bool give_session(struct forking *forking, struct session *child)
{
	forking->slots.owner = child;
	if (child)
		child->slot_count = 1;
	else
		slot_memory_release(&forking->slots);
	return child;
}

static struct session *request_session(struct forking *forking)
{
	long error;
	session->mailbox.fork.user = SYSCALL(geteuid);
	session->mailbox.fork.first_group = forking->slots.groups[0];
	forking->segment = (int)collector_request(REQUEST_FORK);
	return forking->segment < 0 ? NULL
				    : segment_attach(forking->segment, sizeof(*session), &error);
}

static bool prepare_shared(const struct thread *thread, struct forking *forking)
{
	if (collector_is_absent())
		return false;
	forking->obstacle = "its parent has moved to another IPC namespace";
	if (!collector_is_in_reach() || !prepare_slot(thread, forking))
		return false;
	forking->obstacle =
		"no shared memory can be had for it (see `ulimit -v` and kernel.shmmni)";
	return give_session(forking, request_session(forking));
}

static bool prepare_private(const struct thread *thread, struct forking *forking)
{
	forking->slots.is_private = true;
	if (!prepare_slot(thread, forking) ||
	    !give_session(forking, pages_try_map(sizeof(*session))))
		return false;
	forking->slots.owner->settings = session->settings;
	session_copy_tables(forking->slots.owner, session);
	return true;
}

bool fork_prepare(const struct thread *thread, bool leaves_ipc_namespace, struct forking *out)
{
	advice_check_fork();
	saved_code_count_fork();
	*out = (struct forking){ 0 };
	if (prepare_shared(thread, out)) {
		if (leaves_ipc_namespace)
			slot_memory_reserve(&out->slots, 1);
		return true;
	}
	if (prepare_private(thread, out))
		return true;
	collector_warn("a fork in process %d fails, since the translator has no room for the "
		       "child (see `ulimit -v`)",
		       thread->pid);
	return false;
}

void fork_finish_in_child(struct thread *thread, struct forking *forking)
{
	advice_after_fork();
	saved_code_after_fork();
	memory_locks_after_fork();
	pages_unmap(session, sizeof(*session));
	collector_join(forking->slots.owner, forking->segment);
	collector_set_absent(forking->slots.is_private);
	threads_after_fork(thread, &forking->slots);
	collection_after_fork(thread);
}

void fork_finish_in_parent(struct forking *forking, long result)
{
	// The child may be killed before it says who it is.
	struct session *child = forking->slots.owner;
	int32_t unknown = 0;
	uint32_t state = SESSION_PREPARED;
	atomic_compare_exchange_strong(&child->pid, &unknown, result > 0 ? result : 0);
	atomic_compare_exchange_strong(&child->state, &state,
				       result > 0 ? SESSION_ACTIVE : SESSION_CANCELLED);
	slot_memory_release(&forking->slots);
	pages_unmap(child, sizeof(*child));
	if (result > 0 && forking->slots.is_private && forking->obstacle)
		collector_warn("process %ld and its children run unprofiled: %s", result,
			       forking->obstacle);
}
