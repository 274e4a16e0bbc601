// Answers one client's requests for `count`, until its process ends or calls exec.
#pragma once

#include "count/config.h"
#include "launch/client.h"

// `output_fd` stands in for the profile's file; or it is -1.
void serve_client(struct client *client, const struct count_config *config, int output_fd);
