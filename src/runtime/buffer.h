// Text that grows in pages of its own. A zeroed buffer is empty; any other ends with a zero byte.
#pragma once

#include <stddef.h>

struct buffer {
	char *text;
	size_t size, capacity;
};

void buffer_add(struct buffer *buffer, const char *text, size_t size);

// Adds at most 255 characters, as text_format() makes them.
void buffer_format(struct buffer *buffer, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

// These add a whole file, and return 0 or a negative errno value. The first keeps the offset.
long buffer_read(struct buffer *buffer, int fd);
long buffer_read_file(struct buffer *buffer, const char *path);

void buffer_free(struct buffer *buffer);
