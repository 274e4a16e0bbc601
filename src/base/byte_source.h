// The bytes of a file or a pipe, unpacked if they are in gzip's or zstd's format.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

struct byte_source;

// Takes the descriptor. The name is for messages, and must outlive the source.
struct error *byte_source_open(int fd, const char *name, struct byte_source **out);
void byte_source_close(struct byte_source *source); // Accepts NULL.

// Gives at least one byte, or none at the end. Shows progress if reading goes on for long.
struct error *byte_source_read(struct byte_source *source, void *buffer, size_t room, size_t *size);

// The descriptor, if it is that of an unpacked, regular file; or -1.
int byte_source_plain_file(const struct byte_source *source);
