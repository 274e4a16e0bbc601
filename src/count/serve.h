// Answers one session's requests, until its process ends or calls exec.
#pragma once

#include "count/dump.h"

void serve_session(struct client *client);
