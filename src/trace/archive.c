#include "trace/archive.h"

#define CHUNK_SIZE (128ul << 10)
#define LEAST_CHUNKS_IN_HISTORY 8

struct kept_chunk {
	struct kept_chunk *newer;
	struct bytes bytes;
};

static void append_history(struct history *to, struct history *from)
{
	if (!from->oldest)
		return;
	*(to->oldest ? &to->newest->newer : &to->oldest) = from->oldest;
	to->newest = from->newest;
	to->size += from->size;
	*from = (struct history){ .users = from->users };
}

static void drop_oldest(struct history *history)
{
	struct kept_chunk *chunk = history->oldest;
	history->oldest = chunk->newer;
	history->size -= sizeof(*chunk) + chunk->bytes.capacity;
	bytes_free(&chunk->bytes);
	free(chunk);
}

// The newest chunk stays, even if a deep stack makes it larger than that.
static void trim(struct history *history, uint64_t size)
{
	while (history->size > size && history->oldest != history->newest)
		drop_oldest(history);
}

static void clear(struct history *history)
{
	while (history->oldest)
		drop_oldest(history);
}

void archive_forget(struct archive *archive)
{
	clear(&archive->departed);
	ARRAY_FOR_EACH(history, archive->histories)
		clear(*history);
}

size_t archive_chunk_size(const struct archive *archive)
{
	uint64_t flight_size = archive->config->flight_size;
	return flight_size ? MIN(flight_size / LEAST_CHUNKS_IN_HISTORY, CHUNK_SIZE) : CHUNK_SIZE;
}

struct history *archive_new_history(struct archive *archive)
{
	struct history *history = allocate(1, sizeof(*history));
	history->users = 1;
	ARRAY_ADD(archive->histories, history);
	archive->most_histories = MAX(archive->most_histories, archive->histories.count);
	return history;
}

void archive_release_history(struct archive *archive, struct history *history)
{
	if (--history->users)
		return;
	append_history(&archive->departed, history);
	trim(&archive->departed, archive->config->flight_size * archive->most_histories);
	struct history **entry = archive->histories.items;
	while (*entry != history)
		entry++;
	*entry = archive->histories.items[--archive->histories.count];
	free(history);
}

static void write_chunk(struct archive *archive, const struct bytes *chunk)
{
	archive->failure = archive->failure ?: writer_add_chunk(&archive->writer, chunk);
}

void archive_add(struct archive *archive, struct history *history, struct bytes chunk)
{
	if (archive->config->flight_size && !archive->is_discarding) {
		struct kept_chunk *kept = allocate(1, sizeof(*kept));
		kept->bytes = chunk;
		append_history(history,
			       &(struct history){ kept, kept, sizeof(*kept) + chunk.capacity });
		trim(history, archive->config->flight_size);
		return;
	}
	if (!archive->is_discarding)
		write_chunk(archive, &chunk);
	bytes_free(&chunk);
}

void archive_end_track(struct archive *archive, uint32_t track)
{
	if (!archive->config->flight_size)
		archive->failure =
			archive->failure ?: indexer_end_track(&archive->writer.indexer, track);
}

// Past the limit, only a call twice as slow as any before it is saved: a few dozen at most.
bool archive_claim_snapshot(struct archive *archive, uint64_t duration)
{
	if (!archive->config->flight_size || archive->is_discarding)
		return false;
	if (archive->limited_snapshots >= archive->config->most_snapshots &&
	    duration <= 2 * archive->slowest_trigger) {
		archive->refused_snapshots++;
		return false;
	}
	archive->limited_snapshots++;
	archive->slowest_trigger = MAX(archive->slowest_trigger, duration);
	return true;
}

void archive_snapshot(struct archive *archive, struct trace_snapshot snapshot)
{
	ARRAY_ADD(archive->writer.source.catalog.snapshots, snapshot);
	append_history(&archive->saved, &archive->departed);
	ARRAY_FOR_EACH(history, archive->histories)
		append_history(&archive->saved, *history);
}

bool archive_write(struct archive *archive, size_t most_chunks)
{
	for (; archive->saved.oldest && most_chunks > 0; most_chunks--) {
		write_chunk(archive, &archive->saved.oldest->bytes);
		drop_oldest(&archive->saved);
	}
	return archive->saved.oldest;
}
