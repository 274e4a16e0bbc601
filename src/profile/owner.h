// Whose an allocation is. Nobody sets out to call _M_realloc_insert() or strdup(), so the *owner*
// of a block is the nearest function on its stack that is no part of a standard library.
#pragma once

#include "profile/profile.h"

#define OWNER_NOTE "The standard libraries' functions are charged to their callers"

bool event_is_of_heap(const char *name);
bool event_is_in_bytes(const char *name);

// For each stack: that one or the nearest under it with an owner on top, or itself if there is
// none. The caller frees them.
uint32_t *owner_find_stacks(const struct profile *profile);

// Charges the standard libraries' functions, inlined ones too, to their callers.
void owner_hide_libraries(struct profile *profile);
