// Allocation that cannot fail, and clean-up at the end of a scope.
#pragma once

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define CLEANUP(function) __attribute__((cleanup(function)))

// Hands on the ownership of a pointer that has a clean-up.
#define take(pointer)                                   \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})

void free_memory(void *pointer_to_pointer);
void close_fd(const int *fd); // Accepts a negative one.

// These end the process when memory runs out.
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
void *copy_bytes(const void *bytes, size_t size)
	__attribute__((returns_nonnull)); // Adds a zero byte.
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

// For a process that does the same work many times: freed memory is not given back at once.
void memory_keep_freed(void);

// Text that is written piece by piece. Closing it gives the text, for the caller to free.
struct text_stream {
	FILE *file;
	char *text;
	size_t size;
};
FILE *text_stream_open(struct text_stream *stream) __attribute__((returns_nonnull));
char *text_stream_close(struct text_stream *stream) __attribute__((returns_nonnull));
