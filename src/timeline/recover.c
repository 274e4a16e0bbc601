#include "timeline/recover.h"

#include "timeline/indexer.h"

#include <sys/file.h>
#include <sys/mman.h>

// Returns false if the record is damaged.
static bool recover_record(struct indexer *indexer, uint64_t offset, enum file_record_kind kind,
			   bool has_catalog, struct error **failure)
{
	struct trace_source *source = indexer->source;
	if (kind != FILE_CHUNK && (kind != FILE_CATALOG || has_catalog))
		return records_verify(&source->file, offset);
	CLEANUP(bytes_free) struct bytes content = { 0 };
	struct error *damage = records_read(&source->file, offset, kind, &content);
	if (damage) {
		// Later chunks would refer to names that are lost.
		if (kind == FILE_CATALOG)
			*failure = damage;
		else
			error_free(damage);
		return false;
	}
	if (kind == FILE_CHUNK)
		*failure = indexer_add(indexer, &content, offset);
	else if (!catalog_decode(&content, &source->catalog))
		*failure = records_damage(&source->file, offset);
	return true;
}

// The collector holds a lock on its file.
static bool is_being_written(const struct record_file *file)
{
	if (flock(file->fd, LOCK_SH | LOCK_NB) != 0)
		return true;
	flock(file->fd, LOCK_UN);
	return false;
}

static void note_losses(struct trace_source *source, bool has_catalog, uint64_t damaged_bytes)
{
	const char *name = source->file.name;
	if (damaged_bytes)
		catalog_note(
			&source->catalog,
			format_text("%s is damaged: any calls in %lu of its bytes are missing.",
				    name, damaged_bytes));
	if (has_catalog)
		return;
	catalog_note(
		&source->catalog,
		format_text(is_being_written(&source->file)
				    ? "%s is still being recorded: its latest calls are missing."
				    : "%s is truncated: the calls after its last whole chunk are "
				      "missing.",
			    name));
}

struct error *recover_trace(struct trace_source *source, bool has_catalog)
{
	struct record_file *file = &source->file;
	file->appended_fd = memfd_create("everycall-index", MFD_CLOEXEC);
	if (file->appended_fd < 0)
		return error_from_errno("cannot index %s", file->name);

	CLEANUP(indexer_free) struct indexer indexer = { source };
	struct error *error = NULL;
	struct record_header header;
	uint64_t offset = sizeof(struct file_header), damaged_bytes = 0;
	while (!error && offset < file->appended_from && records_peek(file, offset, &header)) {
		uint64_t size = sizeof(header) + header.stored_size;
		if (!recover_record(&indexer, offset, header.kind, has_catalog, &error))
			damaged_bytes += size;
		offset += size;
	}
	if (has_catalog)
		damaged_bytes += file->appended_from - offset;
	note_losses(source, has_catalog, damaged_bytes);
	ARRAY_FOR_EACH(track, source->catalog.tracks)
		track->root = (struct stretch){ 0 };
	return error ?: indexer_end_all(&indexer);
}
