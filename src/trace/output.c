#include "trace/output.h"

#include "base/duration.h"
#include "base/log.h"
#include "base/output_file.h"
#include "base/text.h"
#include "timeline/timeline.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define COPY_SIZE (1 << 16)

// With fewer calls than this, the recorder's time is mostly that of setting up.
#define MANY_CALLS 1000000

static struct error *open_stream(struct trace_output *output)
{
	output->stream = open(output->path, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (output->stream < 0)
		return error_from_errno("cannot write %s", output->path);
	CLEANUP(free_memory)
	char *temporary = format_text("%s/everycall-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	output->fd = mkostemp(temporary, O_CLOEXEC);
	if (output->fd < 0)
		return error_from_errno("cannot make %s", temporary);
	unlink(temporary);
	return NULL;
}

// A recording holds its file's lock. Only the holder moves a file aside, so none is lost midway.
static struct error *open_empty(struct trace_output *output, const char *real)
{
	CLEANUP(free_memory) char *old = format_text("%s.old", real);
	for (;; close_fd(&output->fd)) {
		int writable = open(real, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
		// An older file that is another user's can still be moved.
		output->fd = writable < 0 && errno == EACCES ? open(real, O_RDONLY | O_CLOEXEC)
							     : writable;
		struct stat opened, named;
		if (output->fd < 0 || fstat(output->fd, &opened) != 0)
			return error_from_errno("cannot write %s", output->path);
		if (flock(output->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
			return error_new("%s is still being recorded; name another file with -o",
					 output->path);
		if (stat(real, &named) != 0 || named.st_ino != opened.st_ino)
			continue;
		if (!opened.st_size && writable >= 0)
			return NULL;
		if (rename(real, old) != 0)
			return error_from_errno("cannot rename %s to %s", real, old);
	}
}

struct error *trace_output_open(const char *path, struct trace_output *out)
{
	*out = (struct trace_output){ path, -1, -1 };
	struct stat status;
	bool exists = stat(path, &status) == 0;
	if ((exists && !S_ISREG(status.st_mode)) || output_names_descriptor(path))
		return open_stream(out);
	struct error *error = output_check(path);
	if (error)
		return error;
	// Replace the file that a link leads to, not the link.
	CLEANUP(free_memory) char *real = realpath(path, NULL) ?: format_text("%s", path);
	return open_empty(out, real);
}

void trace_output_unlock(const struct trace_output *output)
{
	flock(output->fd, LOCK_UN);
}

struct error *trace_output_deliver(const struct trace_output *output)
{
	if (output->stream < 0)
		return NULL;
	struct output_file file;
	struct error *error = output_open_descriptor(output->stream, output->path, &file);
	if (error)
		return error;
	CLEANUP(free_memory) char *buffer = allocate(COPY_SIZE, 1);
	ssize_t size;
	while ((size = read(output->fd, buffer, COPY_SIZE)) > 0)
		fwrite(buffer, 1, size, file.stream);
	if (size == 0)
		return output_close(&file);
	error = error_from_errno("cannot read the temporary copy of %s", output->path);
	output_abandon(&file);
	return error;
}

void trace_output_close(struct trace_output *output)
{
	close_fd(&output->fd);
	close_fd(&output->stream);
}

static struct error *describe(const struct trace_output *output, const struct timeline *timeline)
{
	const struct catalog *catalog = timeline_catalog(timeline);
	CLEANUP(summary_free) struct summary summary = { 0 };
	struct error *error = timeline_sum(timeline, ALL_TRACKS, WHOLE_TRACE, &summary);
	uint64_t calls = 0, muted = 0;
	ARRAY_FOR_EACH(node, summary.nodes)
		calls += node->calls;
	ARRAY_FOR_EACH(function, catalog->functions)
		muted += function->muted != 0;
	char time[DURATION_SIZE], number[GROUPED_SIZE], size[GROUPED_SIZE];
	ARRAY_FOR_EACH(snapshot, catalog->snapshots)
		log_note("snapshot at %s: %s", duration_format(snapshot->time, time),
			 snapshot->reason);
	if (muted)
		log_note("muted %lu hot function%s; `everycall report --muted` lists them", muted,
			 muted == 1 ? "" : "s");
	if (summary.paused[PAUSE_RECORDER] > timeline_end(timeline) / 4 && calls > MANY_CALLS)
		log_note("threads waited %s for the collector; --mute-hot or --skip would record "
			 "less",
			 duration_format(summary.paused[PAUSE_RECORDER], time));
	struct stat status;
	if (!error && fstat(output->fd, &status) == 0)
		log_note("wrote %s: %s call%s in %s, %s bytes", output->path,
			 text_grouped(calls, number), calls == 1 ? "" : "s",
			 duration_format(timeline_end(timeline), time),
			 text_grouped(status.st_size, size));
	return error;
}

void trace_output_describe(const struct trace_output *output)
{
	if (log_is_quiet())
		return;
	CLEANUP(close_timeline) struct timeline *timeline = NULL;
	struct error *error = timeline_open_descriptor(output->fd, output->path, &timeline)
				      ?: describe(output, timeline);
	if (error)
		log_error(error);
}
