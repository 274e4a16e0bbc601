// Builds each track's index as its chunks arrive, in memory that does not grow with their number.
//
// Where chunks are missing, it puts in a *bridge*: a chunk that ends the calls that did not last,
// pauses, and enters those that began meanwhile. So every track in a file is whole and balanced.
#pragma once

#include "timeline/search.h"

struct indexer {
	struct trace_source *source;
	ARRAY_OF(struct growing_index) tracks;
};

void indexer_free(struct indexer *indexer);

// Appends the chunk to the file, unless it has an offset there already. The catalog has its track.
struct error *indexer_add(struct indexer *indexer, const struct bytes *chunk, uint64_t offset);

// Ends the calls that are still open, and gives the track its root. It takes no more chunks.
struct error *indexer_end_track(struct indexer *indexer, uint32_t track);
struct error *indexer_end_all(struct indexer *indexer);
