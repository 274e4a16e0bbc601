// Writes a trace file. Whatever has been written is readable, should the writer be killed.
#pragma once

#include "timeline/indexer.h"

// The caller fills in source.catalog, before a chunk refers to any of it.
struct trace_writer {
	struct trace_source source;
	struct indexer indexer;
	struct catalog_counts written;
};

// The file is empty, and can be read too. It and the name stay the caller's.
struct error *writer_start(struct trace_writer *writer, int fd, const char *name,
			   const char *command);
void writer_free(struct trace_writer *writer);

// Writes what is new in the catalog. A function that has changed counts as new.
struct error *writer_save_catalog(struct trace_writer *writer);
void writer_revise_function(struct trace_writer *writer, uint32_t function);

struct error *writer_add_chunk(struct trace_writer *writer, const struct bytes *chunk);
struct error *writer_finish(struct trace_writer *writer);
