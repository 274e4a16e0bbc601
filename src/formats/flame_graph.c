#include "formats/flame_graph.h"

#include "base/log.h"
#include "base/text.h"
#include "profile/name_match.h"
#include "profile/short_name.h"

// In pixels.
#define WIDTH 1200
#define MARGIN 10
#define HEADER_HEIGHT 84
#define FRAME_HEIGHT 17
#define CHARACTER_WIDTH 7.25
#define NARROWEST 0.1

#define HIGHEST 1000 // In frames.
#define LONGEST_TOOLTIP 400
#define LONGEST_LABEL 72
#define FEWEST_CHARACTERS 5

extern const char flame_graph_script[];
__asm__(".pushsection .rodata\n"
	"flame_graph_script: .incbin \"" FLAME_GRAPH_SCRIPT "\"\n"
	".byte 0\n"
	".popsection");

struct frame {
	uint32_t node, depth;
	uint64_t start; // The cost to its left.
};

struct layout {
	const struct tree *tree;
	size_t event;
	uint64_t total;
	ARRAY_OF(struct frame) frames;
	uint64_t next_start[HIGHEST + 1]; // At each depth.
	size_t height;
	uint32_t *name_numbers; // For each row, from 1; 0 if it has no frame.
};

static double pixels(const struct layout *layout, uint64_t cost)
{
	return (WIDTH - 2 * MARGIN) * (double)cost / (double)MAX(layout->total, 1);
}

static bool place_frame(void *context, uint32_t node, size_t depth)
{
	struct layout *layout = context;
	uint64_t cost = tree_inclusive(layout->tree, node)[layout->event];
	if (depth == HIGHEST || pixels(layout, cost) < NARROWEST)
		return false;
	uint64_t start = layout->next_start[depth + 1] = layout->next_start[depth];
	layout->next_start[depth] += cost;
	layout->height = MAX(layout->height, depth + 1);
	ARRAY_ADD(layout->frames, { node, depth, start });
	return true;
}

static void put_escaped(FILE *out, const char *text)
{
	for (const char *c = text; *c; c++) {
		const char *entity = *c == '<'	 ? "&lt;"
				     : *c == '>' ? "&gt;"
				     : *c == '&' ? "&amp;"
						 : NULL;
		if (entity)
			fputs(entity, out);
		else
			fputc(*c, out);
	}
}

static void put_shortened(FILE *out, const char *text, size_t columns,
			  char *(*shorten)(const char *, size_t))
{
	CLEANUP(free_memory) char *printable = text_printable(text);
	CLEANUP(free_memory) char *shortened = shorten(printable, columns);
	put_escaped(out, shortened);
}

static void put_cost(FILE *out, const struct layout *layout, uint64_t cost)
{
	const struct profile *profile = layout->tree->graph->profile;
	char digits[GROUPED_SIZE];
	fprintf(out, "%s ", text_grouped(cost, digits));
	put_shortened(out, profile_event_name(profile, layout->event), LONGEST_TOOLTIP, short_text);
}

// A colour that a name keeps from graph to graph: a warm one, or a cool one if it is inlined.
static void put_color(FILE *out, const struct row *row)
{
	uint32_t hash = 0;
	for (const char *c = row->name; *c; c++)
		hash = (hash ^ (unsigned char)*c) * 0x9e3779b1;
	if (row->is_inlined)
		fprintf(out, "rgb(%u,%u,%u)", 120 + (hash >> 8) % 50, 195 + (hash >> 14) % 35,
			205 + (hash >> 24) % 35);
	else
		fprintf(out, "rgb(%u,%u,%u)", 235 + (hash >> 8) % 21, 130 + (hash >> 14) % 100,
			60 + (hash >> 24) % 50);
}

static const struct row *row_of(const struct layout *layout, const struct frame *frame)
{
	return &layout->tree->graph->rows.items[layout->tree->nodes.items[frame->node].row];
}

static char *label_of(const struct row *row)
{
	CLEANUP(free_memory) char *by_offset = name_by_offset(row->name, row->object);
	return text_printable(by_offset ?: row->name);
}

// The script cannot shorten a name, so it gets a choice of lengths: a line for each.
static void put_name(FILE *out, const struct row *row)
{
	fputs("<desc>", out);
	put_shortened(out, row->name, LONGEST_TOOLTIP, short_name);
	CLEANUP(free_memory) char *label = label_of(row);
	for (size_t room = LONGEST_LABEL; room >= FEWEST_CHARACTERS;) {
		CLEANUP(free_memory) char *shortened = short_name(label, room);
		fputc('\n', out);
		put_escaped(out, shortened);
		room = MIN(room, columns_of(shortened)) * 4 / 5;
	}
	fputs("</desc>\n", out);
}

static void put_names(FILE *out, const struct layout *layout)
{
	uint32_t count = 0;
	fputs("<defs>\n", out);
	ARRAY_FOR_EACH(frame, layout->frames) {
		uint32_t *number =
			&layout->name_numbers[layout->tree->nodes.items[frame->node].row];
		if (!*number) {
			*number = ++count;
			put_name(out, row_of(layout, frame));
		}
	}
	fputs("</defs>\n", out);
}

static void put_frame(FILE *out, const struct layout *layout, const struct frame *frame)
{
	const struct tree *tree = layout->tree;
	const struct row *row = row_of(layout, frame);
	uint64_t cost = tree_inclusive(tree, frame->node)[layout->event];
	double x = MARGIN + pixels(layout, frame->start), width = pixels(layout, cost);
	size_t y = HEADER_HEIGHT + (layout->height - 1 - frame->depth) * FRAME_HEIGHT;

	fprintf(out, "<g data-frame=\"%u %u %.10f %.10f\"><title>",
		layout->name_numbers[tree->nodes.items[frame->node].row] - 1, frame->depth,
		percent_of(frame->start, layout->total) / 100,
		percent_of(cost, layout->total) / 100);
	put_shortened(out, row->name, LONGEST_TOOLTIP, short_name);
	fputs(row->is_inlined ? " " INLINED_MARK " (" : " (", out);
	put_cost(out, layout, cost);
	fprintf(out,
		", %.2f%%)</title><rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" rx=\"2\" "
		"fill=\"",
		percent_of(cost, layout->total), x, y, width, FRAME_HEIGHT - 1);
	put_color(out, row);
	fputs("\"/>", out);
	double characters = (width - 6) / CHARACTER_WIDTH;
	if (characters >= FEWEST_CHARACTERS) {
		fprintf(out, "<text x=\"%.2f\" y=\"%zu\">", x + 3, y + 12);
		CLEANUP(free_memory) char *label = label_of(row);
		put_shortened(out, label, MIN((size_t)characters, LONGEST_LABEL), short_name);
		fputs("</text>", out);
	}
	fputs("</g>\n", out);
}

static void put_header(FILE *out, const struct layout *layout)
{
	const struct profile *profile = layout->tree->graph->profile;
	size_t height = HEADER_HEIGHT + layout->height * FRAME_HEIGHT + MARGIN;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" viewBox=\"0 "
		"0 %d %zu\""
		" font-family=\"monospace\" font-size=\"12\""
		" data-margin=\"%d\" data-width=\"%d\" data-character-width=\"%g\">\n"
		"<style>g { cursor: pointer } g:hover rect { stroke: black }\n"
		"g text { pointer-events: none } .caller { opacity: 0.5 }\n"
		".match rect { fill: #e88cf0 } input { width: 24em }</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
		"<text x=\"%d\" y=\"24\" font-size=\"16\" font-weight=\"bold\">",
		WIDTH, height, WIDTH, height, MARGIN, WIDTH - 2 * MARGIN, CHARACTER_WIDTH, MARGIN);
	put_cost(out, layout, layout->total);
	if (profile->parts.count && profile->parts.items[0].command) {
		fputs(": ", out);
		put_shortened(out, profile_text(profile, profile->parts.items[0].command), 80,
			      short_text);
	}
	fputs("</text>\n", out);
	if (tree_note(layout->tree))
		fprintf(out, "<text x=\"%d\" y=\"42\" fill=\"#555\">%s</text>\n", MARGIN,
			tree_note(layout->tree));
}

struct error *flame_graph_write(FILE *out, const struct tree *tree, size_t event)
{
	struct layout layout = { tree, event, tree_inclusive(tree, TREE_ROOT)[event] };
	tree_walk(tree, place_frame, &layout);
	CLEANUP(free_memory)
	uint32_t *numbers = allocate(tree->graph->rows.count, sizeof(*numbers));
	layout.name_numbers = numbers;
	put_header(out, &layout);
	put_names(out, &layout);
	ARRAY_FOR_EACH(frame, layout.frames)
		put_frame(out, &layout, frame);
	// The braces keep the script's names from the window's.
	fputs("<script>\"use strict\"; {\n", out);
	put_escaped(out, flame_graph_script);
	fputs("}</script>\n</svg>\n", out);
	free(layout.frames.items);

	size_t costly = 0;
	for (uint32_t node = TREE_ROOT + 1; node < tree->nodes.count; node++)
		costly += tree_inclusive(tree, node)[event] != 0;
	if (costly > layout.frames.count)
		log_note("left out %zu of %zu frames, as narrower than %g pixels or deeper than %d",
			 costly - layout.frames.count, costly, NARROWEST, HIGHEST);
	return NULL;
}
