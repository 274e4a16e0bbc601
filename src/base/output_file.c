#include "base/output_file.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_SIZE (64 << 10)

static void release(struct output_file *file)
{
	if (file->temporary)
		unlink(file->temporary);
	free(file->temporary);
	free(file->path);
	free(file->buffer);
}

static bool is_special(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

static int open_temporary(struct output_file *file)
{
	if (access(file->path, W_OK) != 0 && errno != ENOENT)
		return -1;
	// Replace the file that a link leads to, not the link.
	char *real = realpath(file->path, NULL);
	if (real) {
		free(file->path);
		file->path = real;
	}
	int directory_length = (int)(text_base_name(file->path) - file->path);
	char *temporary = format_text("%.*s.everycall-XXXXXX", directory_length, file->path);
	int fd = mkostemp(temporary, O_CLOEXEC);
	if (fd >= 0)
		file->temporary = temporary;
	else
		free(temporary);
	return fd;
}

static struct error *open_stream(int fd, const char *name, struct output_file *file)
{
	if (fd >= 0 && (file->stream = fdopen(fd, "w"))) {
		file->buffer = reallocate(NULL, BUFFER_SIZE, 1);
		setvbuf(file->stream, file->buffer, _IOFBF, BUFFER_SIZE);
		return NULL;
	}
	struct error *error = error_from_errno("cannot write %s", name);
	close_fd(&fd);
	release(file);
	return error;
}

struct error *output_open(const char *path, struct output_file *out)
{
	*out = (struct output_file){ .path = format_text("%s", path) };
	// A file that a descriptor leads to may hold earlier output, as after >> in a shell.
	int appends = output_names_descriptor(path) ? O_APPEND : 0;
	int fd = appends || is_special(path) ? open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | appends)
					     : open_temporary(out);
	return open_stream(fd, path, out);
}

struct error *output_open_to_append(const char *path, struct output_file *out)
{
	int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
	*out = (struct output_file){ .path = format_text("%s", path),
				     .size_before = fd < 0 ? 0 : lseek(fd, 0, SEEK_END) };
	return open_stream(fd, path, out);
}

struct error *output_open_descriptor(int fd, const char *name, struct output_file *out)
{
	*out = (struct output_file){ .path = format_text("%s", name) };
	return open_stream(fcntl(fd, F_DUPFD_CLOEXEC, 0), name, out);
}

bool output_names_descriptor(const char *path)
{
	return text_matches_any("/dev/stdout,/dev/stderr,/dev/fd/*,/proc/self/fd/*", path);
}

void output_abandon(struct output_file *file)
{
	fclose(file->stream);
	release(file);
}

struct error *output_check(const char *path)
{
	struct stat status;
	// Opening and closing a pipe would end its reader's input.
	if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
		return access(path, W_OK) == 0 ? NULL : error_from_errno("cannot write %s", path);
	struct output_file file;
	struct error *error = output_open(path, &file);
	if (!error)
		output_abandon(&file);
	return error;
}

struct error *output_close(struct output_file *file)
{
	struct error *error = NULL;
	if (fflush(file->stream) != 0 || ferror(file->stream))
		error = error_from_errno("cannot write %s", file->path);
	if (fclose(file->stream) != 0 && !error)
		error = error_from_errno("cannot write %s", file->path);
	if (error && file->size_before > 0 && truncate(file->path, file->size_before) != 0)
		log_warning("%s now ends with an incomplete part", file->path);
	if (!error && file->temporary) {
		if (rename(file->temporary, file->path) == 0)
			free(take(file->temporary));
		else
			error = error_from_errno("cannot write %s", file->path);
	}
	release(file);
	return error;
}
