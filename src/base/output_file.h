// Writes a file so that it appears whole or not at all, and an older one survives a failure.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdio.h>

struct output_file {
	FILE *stream;
	char *buffer; // The stream's, which by itself would write a page at a time.
	char *path;
	char *temporary;   // NULL if it is written in place, as a device, pipe or descriptor is.
	off_t size_before; // What to cut it back to if appending fails; or 0.
};

// Whether it is /dev/stdout or its like.
bool output_names_descriptor(const char *path);

// Says whether the file could be written now, and leaves nothing behind.
struct error *output_check(const char *path);

struct error *output_open(const char *path, struct output_file *out);
struct error *output_open_to_append(const char *path, struct output_file *out);
struct error *output_open_descriptor(int fd, const char *name, struct output_file *out);
struct error *output_close(struct output_file *file); // Frees it, whatever the result.
void output_abandon(struct output_file *file);	      // Frees it; an older file stays.
