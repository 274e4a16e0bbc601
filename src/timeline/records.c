#include "timeline/records.h"

#include <errno.h>
#include <libdeflate.h>
#include <string.h>
#include <unistd.h>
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
}

uint32_t record_checksum(const struct record_header *header)
{
	size_t skipped = sizeof(header->checksum);
	return libdeflate_crc32(0, (const char *)header + skipped,
				sizeof(*header) - skipped + header->stored_size);
}

// Returns how many bytes are stored, which is the content's own size if packing does not pay.
static size_t pack(struct record_file *file, const struct bytes *content, void *stored)
{
	if (!file->compressor && (file->compressor = ZSTD_createCCtx()))
		ZSTD_CCtx_setParameter(file->compressor, ZSTD_c_compressionLevel, 1);
	if (file->compressor && content->count >= LEAST_PACKED_SIZE) {
		size_t size = ZSTD_compress2(file->compressor, stored, content->count - 1,
					     content->items, content->count);
		if (!ZSTD_isError(size))
			return size;
	}
	memcpy(stored, content->items, content->count);
	return content->count;
}

struct error *records_append(struct record_file *file, enum file_record_kind kind,
			     const struct bytes *content, uint64_t *offset)
{
	if (content->count > MOST_RECORD_SIZE)
		return error_new("cannot write %s: a record is too large", file->name);
	bytes_reserve(&file->packed, sizeof(struct record_header) + content->count);
	struct record_header *header = (struct record_header *)file->packed.items;
	*header = (struct record_header){ .kind = kind,
					  .stored_size = pack(file, content, header + 1),
					  .size = content->count };
	header->checksum = record_checksum(header);
	*offset = file->size;
	return append(file, header, sizeof(*header) + header->stored_size);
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
	CLEANUP(free_memory) struct record_header *record = read_intact(file, offset);
	content->count = 0;
	if (!record || record->kind != kind)
		return records_damage(file, offset);
	if (record->stored_size == record->size) {
		bytes_add(content, record + 1, record->size);
		return NULL;
	}
	if (ZSTD_getFrameContentSize(record + 1, record->stored_size) != record->size)
		return records_damage(file, offset);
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
