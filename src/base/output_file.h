// Writes a file so that it appears whole or not at all, and an older one survives a failure.
#pragma once

#include "base/error.h"

#include <stdio.h>

struct output_file {
	FILE *stream;
	char *path;
	char *temporary; // NULL for a device or a pipe, which is written in place.
};

// Says whether the file could be written now, and leaves nothing behind.
struct error *output_check(const char *path);

struct error *output_open(const char *path, struct output_file *out);
struct error *output_open_descriptor(int fd, const char *name,
				     struct output_file *out); // In place.
struct error *output_close(struct output_file *file);	       // Frees it, whatever the result.
