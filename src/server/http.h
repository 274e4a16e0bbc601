// Serves a viewer on 127.0.0.1, from one thread of its own.
//
// Every address starts with a random token, so other users of the machine and other pages in the
// browser can read nothing. The Host must be a loopback name, which defeats DNS rebinding; its port
// is free, so that a tunnel may use another.
#pragma once

#include "server/viewer.h"

#define TOKEN_LENGTH 32

struct http_server {
	struct viewer *viewer;
	struct MHD_Daemon *daemon;
	uint16_t port;
	char token[TOKEN_LENGTH + 1];
};

// With a port of 0, it takes any that is free. The server must not move until it is stopped.
struct error *http_start(struct viewer *viewer, uint16_t port, struct http_server *out);
void http_stop(struct http_server *server);
