#include "base/byte_source.h"

#include "base/memory.h"
#include "base/progress.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

// Real profiles shrink to a tenth or a hundredth. A file past both limits is a bomb.
#define HARMLESS_SIZE (256ul << 20)
#define MOST_RATIO 500

#define MAGIC_SIZE 4
#define GZIP_WINDOW (16 + MAX_WBITS)

struct byte_source {
	int fd;
	const char *name;
	bool is_regular;
	struct progress progress;
	uint64_t packed_size, unpacked_size;

	z_stream *gzip; // At most one of the two.
	ZSTD_DStream *zstd;
	bool is_inside_frame;

	ZSTD_inBuffer pending; // Of `packed`, in any format.
	unsigned char packed[1 << 16];
};

static struct error *read_file(struct byte_source *source, void *buffer, size_t room, size_t *size)
{
	ssize_t result = TEMP_FAILURE_RETRY(read(source->fd, buffer, room));
	if (result < 0)
		return error_from_errno("cannot read %s", source->name);
	*size = result;
	source->packed_size += result;
	progress_update(&source->progress, source->packed_size);
	return NULL;
}

// A pipe may give it byte by byte.
static struct error *read_magic(struct byte_source *source)
{
	for (size_t size = 1; size && source->pending.size < MAGIC_SIZE;
	     source->pending.size += size) {
		struct error *error = read_file(source, source->packed + source->pending.size,
						MAGIC_SIZE - source->pending.size, &size);
		if (error)
			return error;
	}
	return NULL;
}

static struct error *choose_unpacker(struct byte_source *source)
{
	uint32_t magic;
	memcpy(&magic, source->packed, sizeof(magic));
	bool is_ready = true;
	if (memcmp(source->packed, "\x1f\x8b", 2) == 0) {
		source->gzip = allocate(1, sizeof(*source->gzip));
		is_ready = inflateInit2(source->gzip, GZIP_WINDOW) == Z_OK;
	} else if (magic == ZSTD_MAGICNUMBER ||
		   (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
		source->zstd = ZSTD_createDStream();
		is_ready = source->zstd != NULL;
	}
	return is_ready ? NULL : error_new("cannot unpack %s: out of memory", source->name);
}

struct error *byte_source_open(int fd, const char *name, struct byte_source **out)
{
	struct stat status;
	struct byte_source *source = allocate(1, sizeof(*source));
	source->fd = fd;
	source->name = name;
	source->is_regular =
		fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0;
	source->progress = progress_begin(name, source->is_regular ? status.st_size : 0);
	source->pending.src = source->packed;
	struct error *error = read_magic(source) ?: choose_unpacker(source);
	if (error)
		byte_source_close(source);
	else
		*out = source;
	return error;
}

void byte_source_close(struct byte_source *source)
{
	if (!source)
		return;
	progress_end(&source->progress);
	if (source->gzip)
		inflateEnd(source->gzip);
	free(source->gzip);
	ZSTD_freeDStream(source->zstd);
	close(source->fd);
	free(source);
}

static struct error *damaged(const struct byte_source *source, const char *format,
			     const char *fault)
{
	return error_new("%s: the %s data is damaged: %s", source->name, format, fault);
}

static struct error *step_gzip(struct byte_source *source, ZSTD_outBuffer *out)
{
	z_stream *stream = source->gzip;
	ZSTD_inBuffer *in = &source->pending;
	// Tapes and some transfers pad a file with zeros.
	while (!source->is_inside_frame && in->pos < in->size && !source->packed[in->pos])
		in->pos++;
	if (!source->is_inside_frame && in->pos == in->size)
		return NULL;
	stream->next_in = source->packed + in->pos;
	stream->avail_in = in->size - in->pos;
	stream->next_out = out->dst;
	stream->avail_out = out->size;
	int result = inflate(stream, Z_NO_FLUSH);
	in->pos = in->size - stream->avail_in;
	out->pos = out->size - stream->avail_out;
	source->is_inside_frame = result != Z_STREAM_END;
	if (result == Z_STREAM_END)
		result = inflateReset(stream);
	return result == Z_OK || result == Z_BUF_ERROR
		       ? NULL
		       : damaged(source, "gzip", stream->msg ?: "unknown fault");
}

static struct error *step_zstd(struct byte_source *source, ZSTD_outBuffer *out)
{
	if (!source->is_inside_frame && source->pending.pos == source->pending.size)
		return NULL;
	size_t result = ZSTD_decompressStream(source->zstd, out, &source->pending);
	source->is_inside_frame = result != 0;
	switch (ZSTD_getErrorCode(result)) {
	case ZSTD_error_no_error:
		return NULL;
	case ZSTD_error_frameParameter_windowTooLarge:
		return error_new("%s was packed with a window of more than 128 MiB, which is the "
				 "limit; unpack it with zstd -dc --long=31",
				 source->name);
	case ZSTD_error_dictionary_wrong:
		return error_new(
			"%s was packed with a dictionary; unpack it with zstd -dc -D DICTIONARY",
			source->name);
	default:
		return damaged(source, "zstd", ZSTD_getErrorName(result));
	}
}

static struct error *unpack(struct byte_source *source, ZSTD_outBuffer *out)
{
	const char *format = source->gzip ? "gzip" : "zstd";
	ZSTD_inBuffer *in = &source->pending;
	for (;;) {
		struct error *error =
			source->gzip ? step_gzip(source, out) : step_zstd(source, out);
		if (error || out->pos)
			return error;
		if (in->pos < in->size)
			continue;
		in->pos = in->size = 0;
		error = read_file(source, source->packed, sizeof(source->packed), &in->size);
		if (!error && !in->size && source->is_inside_frame)
			return error_new("%s: the %s data is truncated", source->name, format);
		if (error || !in->size)
			return error;
	}
}

static struct error *read_plain(struct byte_source *source, void *buffer, size_t room, size_t *size)
{
	ZSTD_inBuffer *in = &source->pending;
	if (in->pos == in->size)
		return read_file(source, buffer, room, size);
	*size = MIN(room, in->size - in->pos);
	memcpy(buffer, source->packed + in->pos, *size);
	in->pos += *size;
	return NULL;
}

struct error *byte_source_read(struct byte_source *source, void *buffer, size_t room, size_t *size)
{
	ZSTD_outBuffer out = { buffer, MIN(room, 1ul << 20) };
	struct error *error = source->gzip || source->zstd
				      ? unpack(source, &out)
				      : read_plain(source, buffer, out.size, &out.pos);
	*size = out.pos;
	source->unpacked_size += out.pos;
	if (!out.pos)
		progress_end(&source->progress);
	if (!error && source->unpacked_size > MAX(HARMLESS_SIZE, MOST_RATIO * source->packed_size))
		return error_new("%s unpacks to more than %lu MiB and %d times its size, which is "
				 "the limit; unpack it first if it is genuine",
				 source->name, HARMLESS_SIZE >> 20, MOST_RATIO);
	return error;
}

int byte_source_plain_file(const struct byte_source *source)
{
	return source->is_regular && !source->gzip && !source->zstd ? source->fd : -1;
}
