// Prepares names, lines and memory while the program runs, so that it need not wait for them at its
// end.
#pragma once

#include "count/config.h"
#include "launch/client.h"

struct read_ahead {
	uint32_t fragments, scopes; // How many rows have been prepared for.
	size_t memory_blocks;
};

// Returns as soon as the engine makes a request.
void read_ahead(struct read_ahead *done, const struct client *client,
		const struct count_config *config);
