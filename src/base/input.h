// Reads a file as it arrives: from a path or "-", plain or packed with gzip or zstd, with or
// without a byte-order mark, carriage returns and a final newline.
//
//	for (char *line; !error && (line = input_line(input));)
//		error = is_bad(line) ? input_fault(input, "expected a number") : NULL;
//	return error ?: input_finish(input);
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

#define LONGEST_LINE (16ul << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct input;

struct error *input_open(const char *path, struct input **out);
void input_close(struct input **input); // For CLEANUP; accepts NULL.

const char *input_name(const struct input *input);

// The first 64 KiB or so, and then a zero byte, for telling the format. Call it before reading.
struct error *input_peek(struct input *input, const char **bytes, size_t *size);

// The next line without its ending, for the caller to use and change until the next call. Blank
// lines are given too. Returns NULL at the end or on a failure, which input_finish() then returns.
char *input_line(struct input *input);
struct error *input_finish(struct input *input);

// Whether the line last read ends the file with no newline, as a truncated file's mostly does.
bool input_line_is_ragged(const struct input *input);

// An error that names the file and the line last read.
struct error *input_fault(const struct input *input, const char *format, ...)
	__attribute__((format(printf, 2, 3), returns_nonnull));

// In place of lines: a new descriptor of a regular file with the whole unpacked content.
struct error *input_as_file(struct input *input, int *fd);
