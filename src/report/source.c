#include "report/source.h"

#include "base/input.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LARGEST_SOURCE (256l << 20)
#define TAB_WIDTH 4

int open_named_file(const char *path, time_t written, enum file_state *state)
{
	struct stat status;
	int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode)
			 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
			 : -1;
	*state = fd < 0					? FILE_MISSING
		 : written && status.st_mtime > written ? FILE_NEWER
							: FILE_FOUND;
	return fd;
}

static int find(const char *path, const text_list *directories, time_t written,
		enum file_state *state)
{
	int fd = open_named_file(path, written, state);
	for (const char *end = path; fd < 0 && end; end = strchr(end + 1, '/')) {
		ARRAY_FOR_EACH(directory, *directories) {
			CLEANUP(free_memory) char *guess = format_text("%s/%s", *directory, end);
			fd = fd < 0 ? open_named_file(guess, written, state) : fd;
		}
	}
	return fd;
}

struct source source_open(const char *path, const text_list *directories, time_t written)
{
	struct source source = { FILE_MISSING };
	CLEANUP(close_fd) int fd = *path ? find(path, directories, written, &source.state) : -1;
	off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
	if (size < 0 || size > LARGEST_SOURCE)
		return (struct source){ FILE_MISSING };
	source.text = allocate(size + 1, 1);
	ssize_t length = pread(fd, source.text, size, 0);
	char *line = (char *)text_after(source.text, BYTE_ORDER_MARK) ?: source.text;
	// Compilers count a bare CR as the end of a line too.
	for (const char *limit = source.text + MAX(length, 0); line < limit;) {
		char *end = line;
		while (end < limit && *end != '\n' && *end != '\r')
			end++;
		ARRAY_ADD(source.lines, line);
		line = end + (end[0] == '\r' && end[1] == '\n' ? 2 : 1);
		*end = 0;
	}
	return source;
}

char *source_line(const struct source *source, uint64_t number)
{
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);
	const char *c =
		number && number <= source->lines.count ? source->lines.items[number - 1] : "";
	for (int column = 0; *c; c++) {
		if (*c == '\t') {
			column += fprintf(out, "%*s", TAB_WIDTH - column % TAB_WIDTH, "");
		} else {
			fputc(*c, out);
			column += (*c & 0xc0) != 0x80;
		}
	}
	return text_stream_close(&stream);
}

void source_close(struct source *source)
{
	free(source->lines.items);
	free(source->text);
}
