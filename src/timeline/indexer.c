#include "timeline/indexer.h"

#include "timeline/chunk_builder.h"
#include "timeline/queries.h"

// A track of one chunk that is smaller than this is summed faster than its summary is read.
#define LEAST_INDEXED_SIZE 4096

struct growing_index {
	// The stretches that have no parent yet. Their levels do not rise.
	ARRAY_OF(struct stretch) parentless;
	struct stretch last_chunk;
	uint32_t end_depth;
	uint64_t size;
};

void indexer_free(struct indexer *indexer)
{
	ARRAY_FOR_EACH(index, indexer->tracks)
		free(index->parentless.items);
	free(indexer->tracks.items);
}

struct node_contents {
	struct summary summary;
	struct outline outline;
};

static struct error *gather_node(struct search *search, const struct stretch *stretch,
				 const struct index_node *node, bool *is_done)
{
	(void)stretch;
	struct node_contents *contents = search->context;
	*is_done = true;
	return add_node_summary(search, node, &contents->summary)
		       ?: add_node_outline(search, node, &contents->outline);
}

static struct error *gather_chunk(struct search *search, struct chunk_cursor *cursor)
{
	struct node_contents *contents = search->context;
	summary_add_chunk(&contents->summary, cursor, WHOLE_TRACE, &contents->outline);
	return NULL;
}

static struct error *write_node(struct trace_source *source, uint32_t track,
				struct index_node *node, struct stretch *stretch)
{
	struct node_contents contents = { .outline.resolution =
						  (stretch->end - stretch->start) / NODE_COLUMNS };
	struct error *error =
		search_run(&(struct search){ source, track, WHOLE_TRACE, &contents,
					     .on_node = gather_node, .on_chunk = gather_chunk },
			   node->children, node->child_count);
	CLEANUP(bytes_free) struct bytes summary = { 0 }, outline = { 0 }, encoded = { 0 };
	summary_encode(&contents.summary, &summary);
	outline_encode(&contents.outline, &outline);
	summary_free(&contents.summary);
	outline_free(&contents.outline);
	error = error ?: records_append(&source->file, FILE_SUMMARY, &summary, &node->summary)
			      ?: records_append(&source->file, FILE_OUTLINE, &outline, &node->outline);
	node_encode(node, &encoded);
	return error ?: records_append(&source->file, FILE_NODE, &encoded, &stretch->offset);
}

// Gives the last so many stretches a parent.
static struct error *adopt(struct indexer *indexer, uint32_t track, uint32_t count)
{
	struct growing_index *index = &indexer->tracks.items[track];
	index->parentless.count -= count;
	struct stretch *children = index->parentless.items + index->parentless.count,
		       parent = *children;
	struct index_node node = { .child_count = count };
	for (uint32_t i = 0; i < count; i++) {
		node.children[i] = children[i];
		parent.end = children[i].end;
		parent.least_depth = MIN(parent.least_depth, children[i].least_depth);
		parent.level = MAX(parent.level, children[i].level + 1);
	}
	struct error *error = write_node(indexer->source, track, &node, &parent);
	ARRAY_ADD(index->parentless, parent);
	return error;
}

static bool has_full_family(const struct growing_index *index)
{
	const struct stretch *end = index->parentless.items + index->parentless.count;
	return index->parentless.count >= NODE_CHILDREN &&
	       end[-NODE_CHILDREN].level == end[-1].level;
}

static struct error *add_leaf(struct indexer *indexer, const struct bytes *chunk, uint64_t offset)
{
	struct byte_reader reader = reader_of(chunk);
	struct chunk_header header;
	chunk_read_header(&reader, &header);
	read_sized(&reader);
	read_sized(&reader);
	size_t times_size = read_count(&reader);
	struct error *error =
		offset ? NULL
		       : records_append_chunk(&indexer->source->file, chunk, times_size, &offset);
	struct trace_track *track = &indexer->source->catalog.tracks.items[header.track];
	track->depth = MAX(track->depth, header.greatest_depth);

	struct growing_index *index = &indexer->tracks.items[header.track];
	index->last_chunk =
		(struct stretch){ offset, header.start, header.end, header.least_depth };
	index->end_depth = header.end_depth;
	index->size += chunk->count;
	ARRAY_ADD(index->parentless, index->last_chunk);
	while (!error && has_full_family(index))
		error = adopt(indexer, header.track, NODE_CHILDREN);
	return error;
}

static struct error *resume_after_chunk(struct search *search, struct chunk_cursor *cursor)
{
	struct trace_event event;
	cursor_seek(cursor, TIME_LIMIT, &event);
	cursor->state.time = cursor->header.end;
	builder_resume(search->context, search->track, &cursor->state);
	return NULL;
}

static bool is_same_call(const struct open_call *a, const struct open_call *b)
{
	return a->function == b->function && a->start == b->start;
}

static void build_bridge(struct chunk_builder *builder, const struct track_state *next)
{
	const struct track_state *last = &builder->state;
	uint64_t last_time = last->time;
	size_t lasting = 0;
	while (lasting < MIN(last->calls.count, next->calls.count) &&
	       is_same_call(&last->calls.items[lasting], &next->calls.items[lasting]))
		lasting++;
	while (last->calls.count > lasting)
		builder_add(builder, &(struct trace_event){ TRACE_EXIT, CALL_UNFINISHED,
							    .time = last_time });
	if (next->time > last_time)
		builder_add(builder, &(struct trace_event){ TRACE_PAUSE, .time = last_time,
							    .duration = next->time - last_time,
							    .pause = PAUSE_UNSAVED });
	for (size_t depth = lasting; depth < next->calls.count; depth++) {
		struct trace_event entry = event_of_call(next, TRACE_ENTER, depth, next->time);
		builder_add(builder, &entry);
	}
}

// Leads the track from its last chunk to that state.
static struct error *add_bridge(struct indexer *indexer, uint32_t track,
				const struct track_state *next)
{
	const struct stretch *last = &indexer->tracks.items[track].last_chunk;
	CLEANUP(builder_free) struct chunk_builder builder = { 0 };
	struct search search = { indexer->source, track, WHOLE_TRACE, &builder,
				 .on_chunk = resume_after_chunk };
	if (!last->offset)
		builder_init(&builder, track, next->time);
	struct error *error = search_run(&search, last, last->offset ? 1 : 0);
	if (error)
		return error;
	build_bridge(&builder, next);
	CLEANUP(bytes_free) struct bytes bridge = builder_take(&builder, next->time);
	return add_leaf(indexer, &bridge, 0);
}

struct error *indexer_add(struct indexer *indexer, const struct bytes *chunk, uint64_t offset)
{
	const struct catalog *catalog = &indexer->source->catalog;
	CLEANUP(cursor_free) struct chunk_cursor cursor = { 0 };
	cursor_open(&cursor, chunk, catalog->functions.count);
	const struct chunk_header *header = &cursor.header;
	ARRAY_EXTEND(indexer->tracks, catalog->tracks.count, { 0 });
	if (cursor_failed(&cursor) || header->track >= catalog->tracks.count ||
	    header->start < indexer->tracks.items[header->track].last_chunk.end)
		return records_damage(&indexer->source->file, offset);

	const struct growing_index *index = &indexer->tracks.items[header->track];
	bool follows = header->start_depth == index->end_depth &&
		       (!index->last_chunk.offset || header->start == index->last_chunk.end);
	struct error *error = follows ? NULL : add_bridge(indexer, header->track, &cursor.state);
	return error ?: add_leaf(indexer, chunk, offset);
}

struct error *indexer_end_track(struct indexer *indexer, uint32_t track)
{
	if (track >= indexer->tracks.count || !indexer->tracks.items[track].parentless.count)
		return NULL;
	struct growing_index *index = &indexer->tracks.items[track];
	struct error *error = NULL;
	if (index->end_depth > 0)
		error = add_bridge(indexer, track,
				   &(struct track_state){ .time = index->last_chunk.end });
	while (!error && (index->parentless.count > 1 ||
			  (!index->parentless.items[0].level && index->size >= LEAST_INDEXED_SIZE)))
		error = adopt(indexer, track, MIN(index->parentless.count, NODE_CHILDREN));
	indexer->source->catalog.tracks.items[track].root = index->parentless.items[0];
	free(index->parentless.items);
	*index = (struct growing_index){ 0 };
	return error;
}

struct error *indexer_end_all(struct indexer *indexer)
{
	struct error *error = NULL;
	for (uint32_t track = 0; track < indexer->tracks.count && !error; track++)
		error = indexer_end_track(indexer, track);
	return error;
}
