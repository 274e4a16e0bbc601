#include "timeline/search.h"

void node_encode(const struct index_node *node, struct bytes *out)
{
	BYTES_ADD_NUMBERS(out, node->summary, node->outline, node->child_count);
	for (uint32_t i = 0; i < node->child_count; i++)
		stretch_encode(&node->children[i], out);
}

static bool decode_node(const struct bytes *bytes, const struct stretch *stretch,
			struct index_node *node)
{
	struct byte_reader reader = reader_of(bytes);
	node->summary = read_number(&reader);
	node->outline = read_number(&reader);
	node->child_count = read_below(&reader, NODE_CHILDREN + 1);
	uint64_t time = stretch->start;
	for (uint32_t i = 0; i < node->child_count; i++) {
		struct stretch child = node->children[i] = stretch_decode(&reader);
		reader_require(&reader, child.level < stretch->level && child.start == time);
		time = child.end;
	}
	return reader_require(&reader, node->child_count > 0 && time == stretch->end);
}

static struct error *visit_chunk(struct search *search, const struct stretch *stretch)
{
	struct chunk_cursor *cursor = &search->cursor;
	cursor_open(cursor, &search->content, search->source->catalog.functions.count);
	if (cursor_failed(cursor) || cursor->header.track != search->track ||
	    cursor->header.start != stretch->start || cursor->header.end != stretch->end)
		return records_damage(&search->source->file, stretch->offset);
	struct error *error = search->on_chunk(search, cursor);
	return !error && cursor_failed(cursor)
		       ? records_damage(&search->source->file, stretch->offset)
		       : error;
}

static struct error *visit(struct search *search, const struct stretch *stretch)
{
	const struct record_file *file = &search->source->file;
	if (search->wants ? !search->wants(search, stretch)
			  : !stretch_touches(stretch, search->window))
		return NULL;
	// In a tree, no record is read twice.
	if (++search->reads > file->size / sizeof(struct record_header))
		return records_damage(file, stretch->offset);
	struct error *error = records_read(
		file, stretch->offset, stretch->level ? FILE_NODE : FILE_CHUNK, &search->content);
	if (error || !stretch->level)
		return error ?: visit_chunk(search, stretch);

	struct index_node node;
	if (!decode_node(&search->content, stretch, &node))
		return records_damage(file, stretch->offset);
	bool is_done = false;
	if (search->on_node)
		error = search->on_node(search, stretch, &node, &is_done);
	for (uint32_t i = 0; i < node.child_count && !error && !is_done; i++)
		error = visit(search,
			      &node.children[search->is_backward ? node.child_count - 1 - i : i]);
	return error;
}

struct error *search_run(struct search *search, const struct stretch *stretches, size_t count)
{
	struct error *error = NULL;
	for (size_t i = 0; i < count && !error && search->window.from <= search->window.to; i++)
		error = visit(search, &stretches[i]);
	bytes_free(&search->content);
	cursor_free(&search->cursor);
	return error;
}

struct error *search_track(struct search *search)
{
	const struct stretch *root = &search->source->catalog.tracks.items[search->track].root;
	return search_run(search, root, root->offset ? 1 : 0);
}
