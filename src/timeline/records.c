#include "timeline/records.h"

#include <errno.h>
#include <libdeflate.h>
#include <string.h>
#include <unistd.h>

#define ZSTD_STATIC_LINKING_ONLY // For one parameter, which a library is free to refuse.
#include <zstd.h>

#define LEAST_PACKED_SIZE 128
#define MOST_RECORD_SIZE (1u << 30)

static struct error *append(struct record_file *file, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = pwrite(file->appended_fd, (const char *)bytes + done, size - done,
					 (off_t)(file->size + done));
		if (written < 0 && errno != EINTR)
			return error_from_errno("cannot write %s", file->name);
		done += MAX(written, 0);
	}
	file->size += size;
	return NULL;
}

static bool read_at(const struct record_file *file, uint64_t offset, void *bytes, size_t size)
{
	int fd = offset < file->appended_from ? file->fd : file->appended_fd;
	return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

struct error *records_start(struct record_file *file)
{
	const struct file_header header = { TRACE_MAGIC, TRACE_VERSION };
	return append(file, &header, sizeof(header));
}

struct error *records_check_header(const struct record_file *file)
{
	struct file_header header = { 0 };
	if (!read_at(file, 0, &header, MIN(file->size, sizeof(header))))
		return error_from_errno("cannot read %s", file->name);
	if (memcmp(header.magic, TRACE_MAGIC, sizeof(header.magic)) != 0)
		return error_new("%s is not a trace", file->name);
	if (file->size < sizeof(header))
		return error_new("%s is cut off inside its header", file->name);
	if (header.version != TRACE_VERSION)
		return error_new("%s has trace format %lu, and this everycall reads format %u; "
				 "upgrade it",
				 file->name, header.version, TRACE_VERSION);
	return NULL;
}

void records_free(struct record_file *file)
{
	ZSTD_freeCCtx(file->compressor);
	bytes_free(&file->packed);
	for (size_t i = 0; i < RECENT_CHUNKS; i++)
		bytes_free(&file->recent[i].content);
}

uint32_t record_checksum(const struct record_header *header)
{
	size_t skipped = sizeof(header->checksum);
	return libdeflate_crc32(0, (const char *)header + skipped,
				sizeof(*header) - skipped + header->stored_size);
}

// Returns the frame's size, or 0 if it does not fit. Noise has no repeats that are worth a search,
// so only its bytes' frequencies are used.
static size_t pack_frame(ZSTD_CCtx *compressor, const uint8_t *bytes, size_t size, bool is_noise,
			 uint8_t *out, size_t room)
{
	ZSTD_CCtx_reset(compressor, ZSTD_reset_session_and_parameters);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, 1);
	if (is_noise && !ZSTD_isError(ZSTD_CCtx_setParameter(
				compressor, ZSTD_c_literalCompressionMode, ZSTD_ps_enable)))
		ZSTD_CCtx_setParameter(compressor, ZSTD_c_targetLength, ZSTD_TARGETLENGTH_MAX);
	size_t packed = ZSTD_compress2(compressor, out, room, bytes, size);
	return ZSTD_isError(packed) ? 0 : packed;
}

// Returns how many bytes are stored, which is the content's own size if packing does not pay.
static size_t pack(struct record_file *file, const struct bytes *content, size_t noise_size,
		   uint8_t *stored)
{
	size_t split = content->count - noise_size, room = content->count - 1, first = 0,
	       second = 0;
	file->compressor = file->compressor ?: ZSTD_createCCtx();
	if (file->compressor && content->count >= LEAST_PACKED_SIZE)
		first = pack_frame(file->compressor, content->items, split, false, stored, room);
	if (first && noise_size)
		second = pack_frame(file->compressor, content->items + split, noise_size, true,
				    stored + first, room - first);
	if (first && (second || !noise_size))
		return first + second;
	memcpy(stored, content->items, content->count);
	return content->count;
}

static struct error *append_record(struct record_file *file, enum file_record_kind kind,
				   const struct bytes *content, size_t noise_size, uint64_t *offset)
{
	if (content->count > MOST_RECORD_SIZE)
		return error_new("cannot write %s: a record is too large", file->name);
	bytes_reserve(&file->packed, sizeof(struct record_header) + content->count);
	struct record_header *header = (struct record_header *)file->packed.items;
	*header = (struct record_header){ .kind = kind,
					  .stored_size = pack(file, content, noise_size,
							      (uint8_t *)(header + 1)),
					  .size = content->count };
	header->checksum = record_checksum(header);
	*offset = file->size;
	return append(file, header, sizeof(*header) + header->stored_size);
}

struct error *records_append(struct record_file *file, enum file_record_kind kind,
			     const struct bytes *content, uint64_t *offset)
{
	return append_record(file, kind, content, 0, offset);
}

struct error *records_append_chunk(struct record_file *file, const struct bytes *chunk,
				   size_t times_size, uint64_t *offset)
{
	struct recent_chunk *recent = &file->recent[file->chunk_count++ % RECENT_CHUNKS];
	recent->offset = file->size;
	recent->content.count = 0;
	bytes_add(&recent->content, chunk->items, chunk->count);
	return append_record(file, FILE_CHUNK, chunk, times_size, offset);
}

bool records_peek(const struct record_file *file, uint64_t offset, struct record_header *header)
{
	uint64_t end = offset < file->appended_from ? file->appended_from : file->size;
	return offset < end && end - offset >= sizeof(*header) &&
	       read_at(file, offset, header, sizeof(*header)) && header->kind &&
	       header->stored_size <= end - offset - sizeof(*header) &&
	       header->stored_size <= header->size && header->size <= MOST_RECORD_SIZE;
}

// The header and the stored bytes, or NULL.
static struct record_header *read_intact(const struct record_file *file, uint64_t offset)
{
	struct record_header header;
	if (!records_peek(file, offset, &header))
		return NULL;
	CLEANUP(free_memory)
	struct record_header *record = reallocate(NULL, sizeof(header) + header.stored_size, 1);
	*record = header;
	if (!read_at(file, offset + sizeof(header), record + 1, header.stored_size) ||
	    record_checksum(record) != header.checksum)
		return NULL;
	return take(record);
}

bool records_verify(const struct record_file *file, uint64_t offset)
{
	CLEANUP(free_memory) struct record_header *record = read_intact(file, offset);
	return record;
}

struct error *records_read(const struct record_file *file, uint64_t offset,
			   enum file_record_kind kind, struct bytes *content)
{
	content->count = 0;
	for (size_t i = 0; kind == FILE_CHUNK && i < MIN(file->chunk_count, RECENT_CHUNKS); i++) {
		if (file->recent[i].offset == offset) {
			bytes_add(content, file->recent[i].content.items,
				  file->recent[i].content.count);
			return NULL;
		}
	}
	CLEANUP(free_memory) struct record_header *record = read_intact(file, offset);
	if (!record || record->kind != kind)
		return records_damage(file, offset);
	if (record->stored_size == record->size) {
		bytes_add(content, record + 1, record->size);
		return NULL;
	}
	bytes_reserve(content, record->size);
	if (ZSTD_decompress(content->items, record->size, record + 1, record->stored_size) !=
	    record->size)
		return records_damage(file, offset);
	content->count = record->size;
	return NULL;
}

struct error *records_damage(const struct record_file *file, uint64_t offset)
{
	return error_new("%s is damaged in the record at byte %lu", file->name, offset);
}
