#include "timeline/writer.h"

#include <string.h>

struct error *writer_start(struct trace_writer *writer, int fd, const char *name,
			   const char *command)
{
	*writer = (struct trace_writer){ .source.file = { name, -1, fd },
					 .indexer.source = &writer->source };
	catalog_init(&writer->source.catalog, command);
	return records_start(&writer->source.file);
}

void writer_free(struct trace_writer *writer)
{
	indexer_free(&writer->indexer);
	catalog_free(&writer->source.catalog);
	records_free(&writer->source.file);
}

static struct error *write_catalog(struct trace_writer *writer, struct catalog_counts from,
				   uint64_t *offset)
{
	CLEANUP(bytes_free) struct bytes content = { 0 };
	catalog_encode(&writer->source.catalog, from, &content);
	writer->written = catalog_counts(&writer->source.catalog);
	return records_append(&writer->source.file, FILE_CATALOG, &content, offset);
}

struct error *writer_save_catalog(struct trace_writer *writer)
{
	struct catalog_counts counts = catalog_counts(&writer->source.catalog);
	uint64_t offset;
	return memcmp(&counts, &writer->written, sizeof(counts)) == 0
		       ? NULL
		       : write_catalog(writer, writer->written, &offset);
}

void writer_revise_function(struct trace_writer *writer, uint32_t function)
{
	writer->written.functions = MIN(writer->written.functions, function);
}

struct error *writer_add_chunk(struct trace_writer *writer, const struct bytes *chunk)
{
	return writer_save_catalog(writer) ?: indexer_add(&writer->indexer, chunk, 0);
}

struct error *writer_finish(struct trace_writer *writer)
{
	uint64_t catalog, end;
	struct bytes pointer = { (uint8_t *)&catalog, sizeof(catalog) };
	return indexer_end_all(&writer->indexer)
		       ?: write_catalog(writer, (struct catalog_counts){ 0 }, &catalog)
		       ?: records_append(&writer->source.file, FILE_END, &pointer, &end);
}
