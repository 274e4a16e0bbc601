// Turns the calling process into the engine, which then becomes the user's program.
#pragma once

#include "base/error.h"
#include "channel/session.h"

// The defaults that `count` and `trace` share.
#define DEFAULT_CODE_CACHE_MEGABYTES 256
#define DEFAULT_HOT_CALLS 4096

// One of those numbers as the value of an option.
#define DEFAULT_AS_TEXT(macro) SPELLED(macro)
#define SPELLED(number) #number
#define DEFAULT_CODE_CACHE_SIZE DEFAULT_AS_TEXT(DEFAULT_CODE_CACHE_MEGABYTES) "M"

// Sets the paths of the engine and of this command.
struct error *engine_find(struct session_settings *settings);

// Returns only if it fails. The engine takes up the session in that segment.
struct error *engine_exec(const struct session_settings *settings, int segment, const char *program,
			  char *const *command);
