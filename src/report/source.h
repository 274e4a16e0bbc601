// The text of a source file that a profile names.
#pragma once

#include "base/array.h"

#include <time.h>

enum file_state {
	FILE_FOUND,
	FILE_NEWER, // Than the profile, so that it may not be what ran.
	FILE_MISSING,
};

struct source {
	enum file_state state;
	text_list lines; // The first is line 1. They hold whatever bytes the file has.
	char *text;
};

// If the path leads nowhere, ever shorter ends of it are tried under each of the directories.
// `written` is the profile's time, or 0.
struct source source_open(const char *path, const text_list *directories, time_t written);
void source_close(struct source *source); // For CLEANUP too.

// A line as new text, with blanks for its tabs. One that the file lacks is empty.
char *source_line(const struct source *source, uint64_t number);

// Opens a regular file alone, since a profile may name a pipe or a device. Returns -1 if it cannot.
int open_named_file(const char *path, time_t written, enum file_state *state);
