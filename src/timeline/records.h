// The outer layer of a trace file: a header, and then records, each compressed and checksummed on
// its own. Records are only ever appended.
#pragma once

#include "base/error.h"
#include "timeline/bytes.h"

#define TRACE_MAGIC \
	"\x89"      \
	"ECTRACE"
#define TRACE_VERSION 1

struct file_header {
	char magic[8];
	uint64_t version;
};

// A reader skips kinds that it does not know.
enum file_record_kind {
	FILE_CATALOG = 1,
	FILE_CHUNK,
	FILE_NODE,
	FILE_SUMMARY,
	FILE_OUTLINE,
	FILE_END, // The eight-byte offset of the whole catalog.
};

struct record_header {
	uint32_t checksum; // Of the rest of the header, and the stored bytes.
	uint32_t kind;
	uint32_t stored_size;
	uint32_t size; // If it differs from that, the bytes are zstd frames.
};

#define RECENT_CHUNKS 32

struct recent_chunk {
	uint64_t offset;
	struct bytes content;
};

// The records before `appended_from` are in one file and the others in a second, at their own
// offsets. So a reader can index a cut-off trace without writing to it.
struct record_file {
	const char *name;
	int fd, appended_fd;
	uint64_t appended_from, size;
	struct ZSTD_CCtx_s *compressor;
	struct bytes packed;

	// The index reads chunks soon after they are written, which this saves from unpacking.
	struct recent_chunk recent[RECENT_CHUNKS];
	size_t chunk_count;
};

struct error *records_start(struct record_file *file); // Writes the header.
struct error *records_check_header(const struct record_file *file);
void records_free(struct record_file *file); // Closes nothing.

struct error *records_append(struct record_file *file, enum file_record_kind kind,
			     const struct bytes *content, uint64_t *offset);

// A chunk ends with its times, which are packed apart.
struct error *records_append_chunk(struct record_file *file, const struct bytes *chunk,
				   size_t times_size, uint64_t *offset);

// The header is followed by the stored bytes.
uint32_t record_checksum(const struct record_header *header);

// False unless a whole record may lie at the offset.
bool records_peek(const struct record_file *file, uint64_t offset, struct record_header *header);
bool records_verify(const struct record_file *file, uint64_t offset);

// Replaces the content.
struct error *records_read(const struct record_file *file, uint64_t offset,
			   enum file_record_kind kind, struct bytes *content);

struct error *records_damage(const struct record_file *file, uint64_t offset);
