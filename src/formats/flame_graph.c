#include "formats/flame_graph.h"

#include "base/log.h"
#include "base/text.h"
#include "profile/short_name.h"

// In pixels.
#define WIDTH 1200
#define MARGIN 10
#define HEADER_HEIGHT 56
#define FRAME_HEIGHT 17
#define CHARACTER_WIDTH 7.25
#define NARROWEST 0.1

#define HIGHEST 1000 // In frames.
#define LONGEST_TOOLTIP 400
#define FEWEST_CHARACTERS 5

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

// A warm colour that a name keeps from graph to graph.
static void put_color(FILE *out, const char *name)
{
	uint32_t hash = 0;
	for (const char *c = name; *c; c++)
		hash = (hash ^ (unsigned char)*c) * 0x9e3779b1;
	fprintf(out, "rgb(%u,%u,%u)", 235 + (hash >> 8) % 21, 130 + (hash >> 14) % 100,
		60 + (hash >> 24) % 50);
}

static void put_frame(FILE *out, const struct layout *layout, const struct frame *frame)
{
	const struct tree *tree = layout->tree;
	const char *name = tree->graph->rows.items[tree->nodes.items[frame->node].row].name;
	uint64_t cost = tree_inclusive(tree, frame->node)[layout->event];
	double x = MARGIN + pixels(layout, frame->start), width = pixels(layout, cost);
	size_t y = HEADER_HEIGHT + (layout->height - 1 - frame->depth) * FRAME_HEIGHT;

	fputs("<g><title>", out);
	put_shortened(out, name, LONGEST_TOOLTIP, short_name);
	fputs(" (", out);
	put_cost(out, layout, cost);
	fprintf(out,
		", %.2f%%)</title><rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" rx=\"2\" "
		"fill=\"",
		percent_of(cost, layout->total), x, y, width, FRAME_HEIGHT - 1);
	put_color(out, name);
	fputs("\"/>", out);
	double characters = (width - 6) / CHARACTER_WIDTH;
	if (characters >= FEWEST_CHARACTERS) {
		fprintf(out, "<text x=\"%.2f\" y=\"%zu\">", x + 3, y + 12);
		put_shortened(out, name, (size_t)characters, short_name);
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
		" font-family=\"monospace\" font-size=\"12\">\n"
		"<style>g:hover rect { stroke: black } g text { pointer-events: none }</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
		"<text x=\"%d\" y=\"24\" font-size=\"16\" font-weight=\"bold\">",
		WIDTH, height, WIDTH, height, MARGIN);
	put_cost(out, layout, layout->total);
	if (profile->parts.count && profile->parts.items[0].command) {
		fputs(": ", out);
		put_shortened(out, profile_text(profile, profile->parts.items[0].command), 80,
			      short_text);
	}
	fputs("</text>\n", out);
	if (layout->tree->is_estimated)
		fprintf(out, "<text x=\"%d\" y=\"42\" fill=\"#555\">" ESTIMATE_NOTE "</text>\n",
			MARGIN);
}

struct error *flame_graph_write(FILE *out, const struct tree *tree, size_t event)
{
	struct layout layout = { tree, event, tree_inclusive(tree, TREE_ROOT)[event] };
	tree_walk(tree, place_frame, &layout);
	put_header(out, &layout);
	ARRAY_FOR_EACH(frame, layout.frames)
		put_frame(out, &layout, frame);
	fputs("</svg>\n", out);
	free(layout.frames.items);

	size_t costly = 0;
	for (uint32_t node = TREE_ROOT + 1; node < tree->nodes.count; node++)
		costly += tree_inclusive(tree, node)[event] != 0;
	if (costly > layout.frames.count)
		log_note("left out %zu of %zu frames, as narrower than %g pixels or deeper than %d",
			 costly - layout.frames.count, costly, NARROWEST, HIGHEST);
	return NULL;
}
