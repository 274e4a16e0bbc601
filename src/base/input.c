#include "base/input.h"

#include "base/byte_source.h"
#include "base/memory.h"

#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#define PEEK_SIZE (1ul << 16)

struct input {
	char *name;
	struct byte_source *source;
	struct error *failure;

	char *buffer; // With room for a zero byte after its capacity.
	size_t capacity, start, end;
	size_t clean_end; // No zero byte lies between the start and this.
	bool is_drained;

	size_t line_number;
	bool lacks_newline;
};

struct error *input_open(const char *path, struct input **out)
{
	bool is_standard = strcmp(path, "-") == 0;
	int fd = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			     : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return error_from_errno("cannot open %s", path);
	CLEANUP(input_close) struct input *input = allocate(1, sizeof(*input));
	input->name = format_text("%s", is_standard ? "standard input" : path);
	input->capacity = 2 * PEEK_SIZE;
	input->buffer = reallocate(NULL, input->capacity + 1, 1);
	struct error *error = byte_source_open(fd, input->name, &input->source);
	if (!error)
		*out = take(input);
	return error;
}

void input_close(struct input **input)
{
	if (!*input)
		return;
	byte_source_close((*input)->source);
	error_free((*input)->failure);
	free((*input)->name);
	free((*input)->buffer);
	free(take(*input));
}

const char *input_name(const struct input *input)
{
	return input->name;
}

static void make_room(struct input *input)
{
	if (input->start) {
		memmove(input->buffer, input->buffer + input->start, input->end - input->start);
		input->end -= input->start;
		input->clean_end -= input->start;
		input->start = 0;
	}
	if (input->end > input->capacity / 2) {
		input->capacity *= 2;
		input->buffer = reallocate(input->buffer, input->capacity + 1, 1);
	}
}

static struct error *read_more(struct input *input)
{
	make_room(input);
	size_t size;
	struct error *error = byte_source_read(input->source, input->buffer + input->end,
					       input->capacity - input->end, &size);
	input->is_drained = !size;
	input->end += size;
	input->buffer[input->end] = 0;
	input->clean_end += strlen(input->buffer + input->clean_end);
	return error;
}

struct error *input_peek(struct input *input, const char **bytes, size_t *size)
{
	struct error *error = NULL;
	while (!error && !input->is_drained && input->end < PEEK_SIZE)
		error = read_more(input);
	*bytes = input->buffer;
	*size = input->end;
	return error;
}

static inline struct error *check_next_line(struct input *input, size_t end)
{
	if (end - input->start > LONGEST_LINE)
		return input_fault(input, "the line is longer than the limit of %lu MiB",
				   LONGEST_LINE >> 20);
	if (end <= input->clean_end)
		return NULL;
	const char *line = input->buffer + input->start;
	if (strncmp(line, "\xff\xfe", 2) == 0 || strncmp(line, "\xfe\xff", 2) == 0)
		return input_fault(input, "the text is UTF-16; convert it with iconv -f UTF-16");
	return input_fault(input, "a zero byte, which no text file has");
}

// Returns where the line ends, reading as much as that takes.
static inline char *find_line_end(struct input *input)
{
	for (size_t searched = 0;;) {
		char *from = input->buffer + input->start + searched;
		char *newline = memchr(from, '\n', input->end - input->start - searched);
		size_t end = newline ? (size_t)(newline - input->buffer) : input->end;
		input->failure = check_next_line(input, end);
		if (input->failure || newline || input->is_drained)
			return input->buffer + end;
		searched = input->end - input->start;
		if ((input->failure = read_more(input)))
			return NULL;
	}
}

char *input_line(struct input *input)
{
	if (input->failure)
		return NULL;
	input->line_number++;
	char *end = find_line_end(input);
	if (input->failure || input->start == input->end) {
		input->line_number--;
		return NULL;
	}
	char *line = input->buffer + input->start;
	input->lacks_newline = end == input->buffer + input->end;
	input->start = end - input->buffer + !input->lacks_newline;
	while (end > line && end[-1] == '\r')
		end--;
	*end = 0;
	if (input->lacks_newline && input->line_number == 1 && strchr(line, '\r')) {
		input->failure =
			error_new("%s: its lines end in a bare CR; convert it with tr '\\r' '\\n'",
				  input->name);
		return NULL;
	}
	// Files that were joined with cat have a mark each.
	bool is_marked = *line == *BYTE_ORDER_MARK && strncmp(line, BYTE_ORDER_MARK, 3) == 0;
	return is_marked ? line + 3 : line;
}

struct error *input_finish(struct input *input)
{
	return take(input->failure);
}

bool input_line_is_ragged(const struct input *input)
{
	return input->lacks_newline;
}

struct error *input_fault(const struct input *input, const char *format, ...)
{
	char cause[512];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	return error_new("%s:%zu: %s%s", input->name, input->line_number, cause,
			 input->lacks_newline ? " (the file ends in this line)" : "");
}

static struct error *copy_rest(struct input *input, FILE *to)
{
	struct error *error = NULL;
	do {
		fwrite(input->buffer, 1, input->end, to);
		input->end = input->clean_end = 0;
	} while (!ferror(to) && !input->is_drained && !(error = read_more(input)));
	if (!error && (fflush(to) != 0 || ferror(to)))
		return error_from_errno("cannot keep %s in a temporary file", input->name);
	return error;
}

struct error *input_as_file(struct input *input, int *fd)
{
	int plain = byte_source_plain_file(input->source);
	FILE *copy = plain < 0 ? tmpfile() : NULL;
	if (plain < 0 && !copy)
		return error_from_errno("cannot make a temporary file for %s", input->name);
	struct error *error = copy ? copy_rest(input, copy) : NULL;
	if (!error && (*fd = fcntl(copy ? fileno(copy) : plain, F_DUPFD_CLOEXEC, 0)) < 0)
		error = error_from_errno("cannot read %s", input->name);
	if (copy)
		fclose(copy);
	return error;
}
