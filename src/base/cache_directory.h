// The user's directory for files that only save time: ~/.cache/everycall. Any of them may be
// removed at any moment, by the user or by another run.
#pragma once

#include <stdbool.h>

#define CACHE_DIRECTORY_LIMIT (1ul << 30)
#define CACHE_KINDS "code-*,functions-*,lines-*" // Files of other names are left alone.

// Makes the directory if need be. Returns new text, or NULL if there is none that only this user
// can write.
char *cache_directory_find(void);

// Whether its file system is far from full. The profile itself may need the room.
bool cache_directory_has_room(const char *path);

// Removes the files that were modified longest ago, until the rest are within the limit.
void cache_directory_trim(const char *path);
