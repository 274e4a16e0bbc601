// Serves `everycall control` for one session.
#pragma once

#include "launch/client.h"
#include "launch/control.h"

struct steering {
	int listener;
	struct control_message message; // Its connection is open while the engine is at work on it.
	unsigned polls_left;
};

#define STEERING_INITIAL                                 \
	{                                                \
		.listener = -1, .message.connection = -1 \
	}

// Takes a new message, or moves on the one in hand. Called between the engine's requests.
void steering_poll(struct steering *steering, const struct client *client);
void steering_stop(struct steering *steering);
