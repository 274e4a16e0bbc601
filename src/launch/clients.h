// All the clients of a collector, each with the thread that serves it.
#pragma once

#include "launch/client.h"

// Starts to serve a session. Takes the process and the session, also if it fails. `parent` is the
// client that has called fork or exec, or NULL for the run's first.
struct error *clients_start(const struct service *service, struct process *process,
			    struct shared_session shared, const struct client *parent);

// Starts to serve a new session, which `user` can attach, for the fork or exec of a client. Takes
// the process. `first_group` has a forked child's slot, and is NULL for an exec. Returns the
// segment, or logs an error and returns -1.
int clients_add(const struct client *parent, struct process *process, uid_t user,
		const struct slot_group *first_group);

// Ends a session that was made for the client, unless a process has taken it up or is about to.
void clients_cancel(const struct client *parent, int segment);

// The client will write nothing more. Returns whether any process but the first is still served.
bool clients_retire(const struct client *client);

// Returns whether all processes but the first have ended in that time.
bool clients_wait_for_children(unsigned milliseconds);

void clients_wait_for_all(void);

time_t clients_now(void); // In seconds of the monotonic clock.
