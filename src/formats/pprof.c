// Messages that follow each other are read as one, so the profile is written in small pieces.
#include "formats/pprof.h"

#include "base/text.h"
#include "pprof.pb-c.h"
#include "profile/owner.h"
#include "timeline/to_profile.h"

#include <string.h>
#include <zlib.h>

#define GZIP_WINDOW (16 + MAX_WBITS)
#define MEMORY_LEVEL 8

struct writer {
	FILE *out;
	z_stream gzip;
	ARRAY_OF(uint8_t) piece;
	struct names strings, objects, locations;
};

static void compress_bytes(struct writer *writer, size_t size, int flush)
{
	uint8_t packed[1 << 14];
	writer->gzip.next_in = writer->piece.items;
	writer->gzip.avail_in = size;
	do {
		writer->gzip.next_out = packed;
		writer->gzip.avail_out = sizeof(packed);
		deflate(&writer->gzip, flush);
		fwrite(packed, 1, sizeof(packed) - writer->gzip.avail_out, writer->out);
	} while (!writer->gzip.avail_out);
}

static void put_piece(struct writer *writer, Pprof__Profile piece)
{
	piece.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor);
	size_t size = pprof__profile__get_packed_size(&piece);
	ARRAY_EXTEND(writer->piece, size + 1, 0);
	compress_bytes(writer, pprof__profile__pack(&piece, writer->piece.items), Z_NO_FLUSH);
}

static int64_t put_string(struct writer *writer, const char *text)
{
	CLEANUP(free_memory) char *printable = text_printable(text);
	size_t known = writer->strings.all.count;
	uint32_t index = names_add(&writer->strings, printable);
	if (index == known)
		put_piece(writer, (Pprof__Profile){ .n_strings = 1, .strings = &printable });
	return index;
}

static void put_comment(struct writer *writer, const char *text)
{
	int64_t comment = put_string(writer, text);
	put_piece(writer, (Pprof__Profile){ .n_comments = 1, .comments = &comment });
}

static void put_events(struct writer *writer, const struct profile *profile, size_t first)
{
	ARRAY_FOR_EACH(event, profile->events) {
		const char *name = profile_text(profile, event->name);
		Pprof__ValueType type = PPROF__VALUE_TYPE__INIT, *types = &type;
		type.name = put_string(writer, name);
		type.unit =
			put_string(writer, timeline_is_time(profile, event - profile->events.items)
						   ? "nanoseconds"
					   : event_is_in_bytes(name) ? "bytes"
								     : "count");
		put_piece(writer, (Pprof__Profile){ .n_value_types = 1,
						    .value_types = &types,
						    .has_default_value_type =
							    event == &profile->events.items[first],
						    .default_value_type = type.name });
	}
}

static uint64_t put_mapping(struct writer *writer, const char *path)
{
	size_t known = writer->objects.all.count;
	Pprof__Mapping mapping = PPROF__MAPPING__INIT, *mappings = &mapping;
	mapping.id = 1 + names_add(&writer->objects, path);
	if (mapping.id > known) {
		mapping.path = put_string(writer, strcmp(path, UNKNOWN_NAME) == 0 ? "" : path);
		mapping.knows_functions = true;
		put_piece(writer, (Pprof__Profile){ .n_mappings = 1, .mappings = &mappings });
	}
	return mapping.id;
}

// pprof takes the first mapping for the program.
static void put_functions(struct writer *writer, const struct graph *graph)
{
	ARRAY_FOR_EACH(row, graph->rows)
		if (strcmp(row->name, "main") == 0)
			put_mapping(writer, row->object);
	ARRAY_FOR_EACH(row, graph->rows) {
		Pprof__Function function = PPROF__FUNCTION__INIT, *functions = &function;
		function.id = 1 + (row - graph->rows.items);
		function.name = put_string(writer, row->name);
		function.file =
			put_string(writer, strcmp(row->file, UNKNOWN_NAME) == 0 ? "" : row->file);
		put_piece(writer, (Pprof__Profile){ .n_functions = 1, .functions = &functions });
	}
}

// A location is a function with the inlined ones on top of it. `rows` has the innermost first.
static uint64_t put_location(struct writer *writer, const struct graph *graph, const uint32_t *rows,
			     size_t count)
{
	size_t known = writer->locations.all.count;
	Pprof__Location location = PPROF__LOCATION__INIT, *locations = &location;
	location.id = 1 + names_add_bytes(&writer->locations, rows, count * sizeof(*rows));
	if (location.id <= known)
		return location.id;
	CLEANUP(free_memory) Pprof__Line *lines = allocate(count, sizeof(*lines));
	CLEANUP(free_memory) Pprof__Line **pointers = allocate(count, sizeof(*pointers));
	for (size_t i = 0; i < count; i++) {
		pprof__line__init(pointers[i] = &lines[i]);
		lines[i].function_id = 1ul + rows[i];
	}
	location.n_lines = count;
	location.lines = pointers;
	location.mapping_id = put_mapping(writer, graph->rows.items[rows[count - 1]].object);
	put_piece(writer, (Pprof__Profile){ .n_locations = 1, .locations = &locations });
	return location.id;
}

struct frame {
	uint32_t location, under; // The next node that is no part of the location.
};

static struct frame put_frame(struct writer *writer, const struct tree *tree, uint32_t node)
{
	ARRAY_OF(uint32_t) rows = { 0 };
	do {
		ARRAY_ADD(rows, tree->nodes.items[node].row);
		node = tree->nodes.items[node].parent;
	} while (node != TREE_ROOT &&
		 tree->graph->rows.items[rows.items[rows.count - 1]].is_inlined);
	struct frame frame = { put_location(writer, tree->graph, rows.items, rows.count), node };
	free(rows.items);
	return frame;
}

static void put_samples(struct writer *writer, const struct tree *tree)
{
	size_t events = tree->graph->profile->events.count;
	CLEANUP(free_memory) struct frame *frames = allocate(tree->nodes.count, sizeof(*frames));
	ARRAY_OF(uint64_t) stack = { 0 };
	for (uint32_t node = TREE_ROOT + 1; node < tree->nodes.count; node++) {
		if (amounts_are_zero(tree_self(tree, node), events))
			continue;
		stack.count = 0;
		for (uint32_t at = node; at != TREE_ROOT; at = frames[at].under) {
			if (!frames[at].location)
				frames[at] = put_frame(writer, tree, at);
			ARRAY_ADD(stack, frames[at].location);
		}
		Pprof__Sample sample = PPROF__SAMPLE__INIT, *samples = &sample;
		sample.n_location_ids = stack.count;
		sample.location_ids = stack.items;
		sample.n_values = events;
		sample.values = (int64_t *)tree_self(tree, node);
		put_piece(writer, (Pprof__Profile){ .n_samples = 1, .samples = &samples });
	}
	free(stack.items);
}

struct error *pprof_write(FILE *out, const struct tree *tree, size_t event)
{
	const struct profile *profile = tree->graph->profile;
	for (size_t i = 0; i < profile->events.count; i++)
		if (tree->graph->totals[i] > INT64_MAX)
			return error_new("the totals are too large for pprof's format");
	struct writer writer = { out };
	if (deflateInit2(&writer.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return error_new("cannot compress: out of memory");
	put_string(&writer, "");
	put_events(&writer, profile, event);
	if (tree_note(tree))
		put_comment(&writer, tree_note(tree));
	ARRAY_FOR_EACH(note, profile->notes)
		put_comment(&writer, profile_text(profile, *note));
	put_functions(&writer, tree->graph);
	put_samples(&writer, tree);
	compress_bytes(&writer, 0, Z_FINISH);
	deflateEnd(&writer.gzip);
	free(writer.piece.items);
	names_free(&writer.strings);
	names_free(&writer.objects);
	names_free(&writer.locations);
	return NULL;
}
