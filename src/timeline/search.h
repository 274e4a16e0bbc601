// The index of a track, and the descent through it that every query makes.
//
// It is a tree with chunks as leaves. Each node has the summary and the outline of all under it.
#pragma once

#include "timeline/catalog.h"
#include "timeline/chunk_cursor.h"
#include "timeline/records.h"

#define NODE_CHILDREN 8

// A node's outline has this many columns.
#define NODE_COLUMNS 256

struct index_node {
	uint64_t summary, outline; // Offsets.
	uint32_t child_count;
	struct stretch children[NODE_CHILDREN]; // Each starts when the one before it ends.
};

void node_encode(const struct index_node *node, struct bytes *out);

// What queries read.
struct trace_source {
	struct record_file file;
	struct catalog catalog;
};

struct search {
	const struct trace_source *source;
	uint32_t track;
	struct window window;
	void *context;

	// Whether to read a stretch; without it, those that touch the window are read.
	bool (*wants)(const struct search *search, const struct stretch *stretch);
	// May answer for the node's children, and then sets *is_done. May be NULL.
	struct error *(*on_node)(struct search *search, const struct stretch *stretch,
				 const struct index_node *node, bool *is_done);
	struct error *(*on_chunk)(struct search *search, struct chunk_cursor *cursor);
	bool is_backward; // The latest stretch is visited first.

	struct bytes content; // For the callbacks too.
	struct chunk_cursor cursor;
	uint64_t reads;
};

// The stretches are in the order in which they are to be visited.
struct error *search_run(struct search *search, const struct stretch *stretches, size_t count);
struct error *search_track(struct search *search);

static inline bool stretch_touches(const struct stretch *stretch, struct window window)
{
	return stretch->end >= window.from && stretch->start <= window.to;
}
