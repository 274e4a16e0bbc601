// All the clients of a collector, each with the thread that serves it.
#pragma once

#include "launch/client.h"

// Starts to serve a session. Takes the process and the session, also if it fails. A forked child
// starts with its parent's images; otherwise `images` is NULL.
struct error *clients_start(const struct service *service, struct process *process,
			    struct shared_session shared, const image_list *images);

// The same for a new session, which `user` can attach. Returns its segment, or logs an error and
// returns -1.
int clients_add(const struct service *service, struct process *process, uid_t user,
		const image_list *images);

// No process will take up that session.
void clients_cancel(int segment);

// The client will write nothing more. Returns whether any process but the first is still served.
bool clients_retire(const struct client *client);

// Returns whether all processes but the first have ended in that time.
bool clients_wait_for_children(unsigned seconds);

void clients_wait_for_all(void);
