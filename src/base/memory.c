#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SMALL_PAGE_SIZE 4096
#define HUGE_PAGE_SIZE (2 << 20)
#define LARGEST_KEPT_BLOCK (32 << 20) // The most that glibc allows.

static void *checked(void *memory)
{
	if (memory)
		return memory;
	fputs("everycall: out of memory\n", stderr);
	abort();
}

// A fault for each page of a large block would take longer than filling it.
static void *in_huge_pages(void *memory, size_t size)
{
	size_t skipped = -(uintptr_t)memory % HUGE_PAGE_SIZE;
	if (size >= skipped + HUGE_PAGE_SIZE) {
		// A part of a mapping would become a mapping of its own, and realloc() then copies.
		size_t before = (uintptr_t)memory % SMALL_PAGE_SIZE;
		madvise((char *)memory - before, before + malloc_usable_size(memory),
			MADV_HUGEPAGE);
	}
	return memory;
}

void memory_keep_freed(void)
{
	mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT_BLOCK);
	mallopt(M_TRIM_THRESHOLD, 2 * LARGEST_KEPT_BLOCK);
	mallopt(M_TOP_PAD, HUGE_PAGE_SIZE);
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
	return in_huge_pages(checked(calloc(MAX(count, 1), size)), count * size);
}

void *reallocate(void *memory, size_t count, size_t size)
{
	return in_huge_pages(checked(reallocarray(memory, MAX(count, 1), size)), count * size);
}

void *copy_bytes(const void *bytes, size_t size)
{
	char *copy = in_huge_pages(checked(malloc(size + 1)), size);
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
