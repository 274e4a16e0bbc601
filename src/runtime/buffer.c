#include "runtime/buffer.h"

#include "runtime/memory.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

#include <fcntl.h>
#include <string.h>

#define READ_SIZE (16ul << 10)

static void make_room(struct buffer *buffer, size_t size)
{
	if (buffer->size + size < buffer->capacity)
		return;
	size_t capacity = align_up(2 * (buffer->size + size) + 1, PAGE_SIZE);
	buffer->text = pages_grow(buffer->text, buffer->capacity, capacity);
	buffer->capacity = capacity;
}

void buffer_add(struct buffer *buffer, const char *text, size_t size)
{
	make_room(buffer, size);
	memcpy(buffer->text + buffer->size, text, size);
	buffer->size += size;
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
	char text[256];
	va_list arguments;
	va_start(arguments, format);
	buffer_add(buffer, text, text_vformat(text, sizeof(text), format, arguments));
	va_end(arguments);
}

long buffer_read(struct buffer *buffer, int fd)
{
	for (size_t start = buffer->size;;) {
		make_room(buffer, READ_SIZE);
		long got = SYSCALL(pread64, fd, buffer->text + buffer->size, READ_SIZE,
				   buffer->size - start);
		if (got <= 0)
			return got;
		buffer->size += got;
	}
}

long buffer_read_file(struct buffer *buffer, const char *path)
{
	long fd = SYSCALL(open, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fd;
	long result = buffer_read(buffer, (int)fd);
	SYSCALL(close, fd);
	return result;
}

void buffer_free(struct buffer *buffer)
{
	if (buffer->text)
		pages_unmap(buffer->text, buffer->capacity);
	*buffer = (struct buffer){ 0 };
}
