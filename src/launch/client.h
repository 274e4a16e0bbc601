// A client: one program in one process, as a collector serves it through its session.
//
// Each client has a thread of the collector to itself. This module answers the requests that every
// command needs: plans, slots, fork and exec. The command's service answers the rest.
#pragma once

#include "launch/process.h"
#include "launch/shared_session.h"
#include "symbols/image.h"

#include <time.h>

// For each of a session's objects; the first is NULL.
typedef ARRAY_OF(struct image *) image_list;

struct client {
	const struct service *service;
	struct process *process;
	struct shared_session shared;
	image_list images;
	uint64_t code_key;	   // Of its saved code, which a forked child shares; or 0.
	uint32_t expected_objects; // See plan_expect_objects().
	bool is_leaving;	   // An exec is under way.
	bool is_followed;	   // Its new program has a session.

	const void *parent;   // Only to be compared, since that client may be gone.
	bool has_parents_ids; // It is a forked child that is yet to say who it is.
	int prepared_fork;    // The segment for its latest child, if that may be unused; or -1.
	time_t start;	      // In seconds of the monotonic clock.
};

// What a command does with the sessions of its run. Many threads call these functions at once.
struct service {
	struct session_settings *settings; // Every session starts with a copy.

	// Answers a client's requests until its process ends or calls exec, and then retires it.
	void (*serve)(struct client *client);

	// Sets the flags and the rule of the range that stands for a piece of code.
	void (*plan_range)(const struct client *client, struct image *image,
			   const struct piece *piece, struct plan_range *range);

	// The flags that hold for all of an object's code. May be NULL.
	uint32_t (*object_flags)(const struct image *image);

	// Says how to run a program that the engine could follow.
	enum exec_choice (*choose_exec)(const struct process *next, const char *path);
};

// Waits a moment for a request, which may be REQUEST_NONE. Returns false if the process has left
// the session without one: it was killed, it has called exec, or it never came.
bool client_next_request(struct client *client, enum request *request);

// Returns the answer to one of the requests that all commands treat alike.
int64_t client_answer(struct client *client, enum request request);

// After its last request: whether the client's process still runs in another session.
bool client_process_goes_on(const struct client *client);
