// Keeps the trace's variables in the environment of a child that is given one of its own.
//
// Nothing here allocates, since it may run between vfork and exec.
#pragma once

#include <stddef.h>

// Takes the value of TRACE_CHANNEL_VARIABLE, before the program can change it.
void environment_remember(const char *value);

// How many bytes environment_complete() needs; 0 if the environment, which may be NULL, lacks
// nothing.
size_t environment_room(char *const *environment);
char *const *environment_complete(char *const *environment, void *room);

// The result lasts until the calling function returns.
#define COMPLETE_ENVIRONMENT(environment)                                          \
	({                                                                         \
		size_t size_ = environment_room(environment);                      \
		size_ ? environment_complete(environment, __builtin_alloca(size_)) \
		      : (environment);                                             \
	})
