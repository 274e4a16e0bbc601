#include "formats/folded.h"

#include "base/text.h"

#include <inttypes.h>

struct writer {
	FILE *out;
	const struct tree *tree;
	size_t event;
	ARRAY_OF(char) line;
	ARRAY_OF(size_t) ends; // Of the line's frames.
};

static bool put_node(void *context, uint32_t node, size_t depth)
{
	struct writer *writer = context;
	const struct tree *tree = writer->tree;
	if (!tree_inclusive(tree, node)[writer->event])
		return false;
	writer->ends.count = depth;
	writer->line.count = depth ? writer->ends.items[depth - 1] : 0;
	if (depth)
		ARRAY_ADD(writer->line, ';');
	const struct row *row = &tree->graph->rows.items[tree->nodes.items[node].row];
	CLEANUP(free_memory) char *printable = text_printable(row->name);
	// The tools that draw this format know an inlined frame by that ending.
	CLEANUP(free_memory)
	char *name = format_text("%s%s", printable, row->is_inlined ? "_[i]" : "");
	// The format has no way to quote its separator.
	for (const char *c = name; *c; c++)
		ARRAY_ADD(writer->line, *c == ';' ? ':' : *c);
	ARRAY_ADD(writer->ends, writer->line.count);

	uint64_t self = tree_self(tree, node)[writer->event];
	if (self) {
		fwrite(writer->line.items, 1, writer->line.count, writer->out);
		fprintf(writer->out, " %" PRIu64 "\n", self);
	}
	return true;
}

struct error *folded_write(FILE *out, const struct tree *tree, size_t event)
{
	struct writer writer = { out, tree, event };
	tree_walk(tree, put_node, &writer);
	free(writer.line.items);
	free(writer.ends.items);
	return NULL;
}
