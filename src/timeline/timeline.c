#include "timeline/timeline.h"

#include "timeline/queries.h"
#include "timeline/recover.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

// A larger file is checked only as far as it is read.
#define MOST_VERIFIED_SIZE (4ul << 20)

bool timeline_has_magic(const void *bytes, size_t size)
{
	return size >= TIMELINE_MAGIC_SIZE && memcmp(bytes, TRACE_MAGIC, TIMELINE_MAGIC_SIZE) == 0;
}

static bool read_last_catalog(const struct record_file *file, struct bytes *content)
{
	uint64_t offset, end = file->size - sizeof(struct record_header) - sizeof(offset);
	struct error *error = records_read(file, end, FILE_END, content);
	bool found = !error && content->count == sizeof(offset);
	if (found) {
		memcpy(&offset, content->items, sizeof(offset));
		error = records_read(file, offset, FILE_CATALOG, content);
		found = !error;
	}
	error_free(error);
	return found;
}

static bool is_intact(const struct record_file *file)
{
	struct record_header header;
	uint64_t offset = sizeof(struct file_header);
	while (records_peek(file, offset, &header) && records_verify(file, offset))
		offset += sizeof(header) + header.stored_size;
	return offset == file->size;
}

static struct error *load(struct trace_source *source)
{
	const struct record_file *file = &source->file;
	CLEANUP(bytes_free) struct bytes content = { 0 };
	if (!read_last_catalog(file, &content))
		return recover_trace(source, false);
	if (!catalog_decode(&content, &source->catalog))
		return error_new("%s is damaged in its catalog", file->name);
	return file->size > MOST_VERIFIED_SIZE || is_intact(file) ? NULL
								  : recover_trace(source, true);
}

struct error *timeline_open_descriptor(int fd, const char *name, struct timeline **out)
{
	CLEANUP(close_timeline) struct timeline *timeline = allocate(1, sizeof(*timeline));
	struct record_file *file = &timeline->source.file;
	timeline->name = format_text("%s", name);
	catalog_init(&timeline->source.catalog, "");
	*file = (struct record_file){ timeline->name, fcntl(fd, F_DUPFD_CLOEXEC, 0), -1 };
	struct stat status;
	if (file->fd < 0 || fstat(file->fd, &status) != 0)
		return error_from_errno("cannot read %s", name);
	file->size = file->appended_from = status.st_size;
	struct error *error = records_check_header(file) ?: load(&timeline->source);
	if (!error)
		*out = take(timeline);
	return error;
}

struct error *timeline_open(const char *path, struct timeline **out)
{
	CLEANUP(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? error_from_errno("cannot open %s", path)
		      : timeline_open_descriptor(fd, path, out);
}

void timeline_close(struct timeline *timeline)
{
	if (!timeline)
		return;
	close_fd(&timeline->source.file.fd);
	close_fd(&timeline->source.file.appended_fd);
	records_free(&timeline->source.file);
	catalog_free(&timeline->source.catalog);
	free(timeline->name);
	free(timeline);
}

void close_timeline(struct timeline **timeline)
{
	timeline_close(*timeline);
}

const struct catalog *timeline_catalog(const struct timeline *timeline)
{
	return &timeline->source.catalog;
}

uint64_t timeline_end(const struct timeline *timeline)
{
	uint64_t end = 0;
	ARRAY_FOR_EACH(track, timeline->source.catalog.tracks)
		end = MAX(end, track->root.end);
	return end;
}
