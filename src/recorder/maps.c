#include "recorder/maps.h"

#include "runtime/syscall.h"

#include <fcntl.h>
#include <stddef.h>
#include <sys/mman.h>

// Holds any line. It is mapped, since the stack may be a small one.
#define BUFFER_SIZE 32768

// Reads a number, and the character after it.
static uint64_t read_field(char **text, unsigned base)
{
	uint64_t number = 0;
	for (char digit; (digit = *(*text)++),
			 (digit >= '0' && digit <= '9') || (digit >= 'a' && digit <= 'f');)
		number = number * base + (digit <= '9' ? digit - '0' : digit - 'a' + 10);
	return number;
}

// 7f60c000-7f60e000 r-xp 00002000 fe:00 131 /path
static struct mapping parse_line(char *line)
{
	struct mapping mapping = { .start = read_field(&line, 16) };
	mapping.end = read_field(&line, 16);
	line += sizeof("r-xp");
	mapping.offset = read_field(&line, 16);
	read_field(&line, 16);
	read_field(&line, 16);
	mapping.inode = read_field(&line, 10);
	for (line--; *line == ' ';)
		line++;
	mapping.path = line;
	return mapping;
}

static void visit_lines(long fd, char *buffer, bool (*visit)(void *, const struct mapping *),
			void *context)
{
	long kept = 0, size;
	while ((size = SYSCALL(read, fd, buffer + kept, BUFFER_SIZE - kept)) > 0) {
		char *line = buffer, *end = buffer + kept + size;
		for (char *at = buffer + kept; at < end; at++) {
			if (*at != '\n')
				continue;
			*at = 0;
			struct mapping mapping = parse_line(line);
			if (!visit(context, &mapping))
				return;
			line = at + 1;
		}
		for (kept = 0; line < end;)
			buffer[kept++] = *line++;
	}
}

bool maps_visit(bool (*visit)(void *context, const struct mapping *mapping), void *context)
{
	long fd = SYSCALL(open, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	if (syscall_failed(fd))
		return false;
	long buffer = SYSCALL(mmap, NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!syscall_failed(buffer)) {
		visit_lines(fd, (char *)buffer, visit, context);
		SYSCALL(munmap, buffer, BUFFER_SIZE);
	}
	SYSCALL(close, fd);
	return !syscall_failed(buffer);
}
