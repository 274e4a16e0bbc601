#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void *checked(void *memory)
{
	if (memory)
		return memory;
	fputs("everycall: out of memory\n", stderr);
	abort();
}

void free_memory(void *pointer_to_pointer)
{
	free(*(void **)pointer_to_pointer);
}

void close_fd(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

void *allocate(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), size));
}

void *reallocate(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, MAX(count, 1), size));
}

void *copy_bytes(const void *bytes, size_t size)
{
	char *copy = checked(malloc(size + 1));
	if (size)
		memcpy(copy, bytes, size);
	copy[size] = 0;
	return copy;
}

char *format_text(const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return checked(length < 0 ? NULL : text);
}

FILE *text_stream_open(struct text_stream *stream)
{
	return stream->file = checked(open_memstream(&stream->text, &stream->size));
}

char *text_stream_close(struct text_stream *stream)
{
	return checked(fclose(stream->file) == 0 ? stream->text : NULL);
}
