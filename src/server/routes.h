// Turns a request's topic and parameters into a question, and answers it.
#pragma once

#include "server/viewer.h"

// Returns the parameter's value, or NULL.
typedef const char *parameter_finder(void *request, const char *name);

// The caller frees the JSON. An error is the request's fault, or that of a damaged trace.
struct error *route_request(struct viewer *viewer, const char *topic, parameter_finder *find,
			    void *request, char **json);
