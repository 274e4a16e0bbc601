#include "report/report.h"

#include "base/log.h"
#include "profile/invert.h"
#include "report/document.h"

#include <math.h>

#define INDENT 2

// Beyond this depth, indentation may not fit or be hard to follow, so the depth is written too.
#define PLAIN_DEPTH 12

struct line {
	uint32_t node, depth;
};

struct lister {
	const struct report *report;
	const struct tree_request *request;
	const struct tree *tree;
	const bool *is_startup;
	uint64_t least_cost;
	uint32_t *depth_below; // For each node: that of its children. Start-up frames add none.
	ARRAY_OF(struct line) lines;
};

static bool list_node(void *context, uint32_t node, size_t depth)
{
	struct lister *lister = context;
	const struct tree_node *found = &lister->tree->nodes.items[node];
	if (tree_inclusive(lister->tree, node)[lister->report->event] < lister->least_cost)
		return false;
	depth = lister->depth_below[found->parent];
	lister->depth_below[node] = depth + !lister->is_startup[found->row];
	if (!lister->is_startup[found->row])
		ARRAY_ADD(lister->lines, { node, depth });
	// The callers of a hidden function would pass for functions at the top.
	if (lister->request->is_inverted && !depth && lister->is_startup[found->row])
		return false;
	return lister->depth_below[node] < lister->request->most_levels;
}

static uint64_t cost_of(const struct lister *lister, const struct line *line)
{
	return tree_inclusive(lister->tree, line->node)[lister->report->event];
}

static int greatest_first(const void *left, const void *right)
{
	return ORDER(*(const uint64_t *)right, *(const uint64_t *)left);
}

// A parent costs no less than its child and comes before it, so what is kept is still a tree.
static void keep_costliest(struct lister *lister, size_t count)
{
	CLEANUP(free_memory) uint64_t *costs = allocate(lister->lines.count, sizeof(*costs));
	for (size_t i = 0; i < lister->lines.count; i++)
		costs[i] = cost_of(lister, &lister->lines.items[i]);
	qsort(costs, lister->lines.count, sizeof(*costs), greatest_first);
	uint64_t least = costs[count - 1];
	size_t ties = 0;
	while (ties < count && costs[count - 1 - ties] == least)
		ties++;
	ARRAY_KEEP(line, lister->lines,
		   cost_of(lister, line) > least ||
			   (cost_of(lister, line) == least && ties && ties--));
}

static void print_json(const struct lister *lister)
{
	const struct report *report = lister->report;
	FILE *out = report->style->out;
	row_list rows = report_rank(report, NULL, SIZE_MAX);
	CLEANUP(free_memory) uint32_t *ids = document_begin(report, &rows, NULL);
	free(rows.items);
	if (lister->request->is_inverted)
		fputs(",\n \"tree_is_inverted\": true", out);
	fprintf(out, ",\n \"tree_is_estimated\": %s, \"tree\": [",
		lister->tree->is_estimated ? "true" : "false");
	ARRAY_FOR_EACH(line, lister->lines) {
		const struct tree_node *node = &lister->tree->nodes.items[line->node];
		fprintf(out, "%s{\"depth\": %u", document_separator(line == lister->lines.items),
			line->depth);
		document_text(out, "name", report->graph->rows.items[node->row].name);
		document_number(out, "function_id", ids[node->row]);
		if (report->graph->rows.items[node->row].is_inlined)
			fputs(", \"inlined\": true", out);
		document_number(out, "calls", node->calls);
		document_amounts(report, "self", tree_self(lister->tree, line->node));
		document_amounts(report, "inclusive", tree_inclusive(lister->tree, line->node));
		fputc('}', out);
	}
	fputc(']', out);
	document_end(report);
}

static void print_csv(const struct lister *lister)
{
	static const char *const titles[] = { "depth", "calls", "self", "inclusive" };
	struct table table = { lister->report->style };
	table_column(&table, "name", COLUMN_TEXT, 0);
	for (size_t i = 0; i < COUNT_OF(titles); i++)
		table_column(&table, titles[i], COLUMN_NUMBER, 0);
	const struct graph *graph = lister->report->graph;
	if (graph->profile->has_copies)
		table_column(&table, "inlined", COLUMN_NUMBER, 0);
	ARRAY_FOR_EACH(line, lister->lines) {
		const struct tree_node *node = &lister->tree->nodes.items[line->node];
		table_text(&table, graph->rows.items[node->row].name);
		table_amount(&table, line->depth, UNIT_COUNT);
		table_amount(&table, node->calls, UNIT_COUNT);
		table_amount(&table, tree_self(lister->tree, line->node)[lister->report->event],
			     UNIT_COUNT);
		table_amount(&table, cost_of(lister, line), UNIT_COUNT);
		if (graph->profile->has_copies)
			table_amount(&table, graph->rows.items[node->row].is_inlined, UNIT_COUNT);
	}
	table_print(&table);
}

static void print_table(const struct lister *lister)
{
	const struct report *report = lister->report;
	const struct graph *graph = report->graph;
	struct table table = { report->style };
	bool is_inverted = lister->request->is_inverted;
	table_column(&table, is_inverted ? "Self" : "Inclusive", COLUMN_NUMBER, 1);
	table_column(&table, is_inverted ? "Self%" : "Incl%", COLUMN_NUMBER, 0);
	table_column(&table, "", COLUMN_BAR, 2);
	if (!is_inverted) {
		table_column(&table, "Self", COLUMN_NUMBER, 4);
		table_column(&table, "Self%", COLUMN_NUMBER, 3);
	}
	if (graph->has_calls)
		table_column(&table, "Calls", COLUMN_NUMBER, 3);
	bool is_deep = false;
	ARRAY_FOR_EACH(line, lister->lines)
		is_deep |= line->depth > PLAIN_DEPTH;
	if (is_deep)
		table_column(&table, "Depth", COLUMN_NUMBER, 0);
	table_column(&table, is_inverted ? "Function, and its callers" : "Function",
		     COLUMN_FUNCTION, 0);
	ARRAY_FOR_EACH(line, lister->lines) {
		const struct tree_node *node = &lister->tree->nodes.items[line->node];
		const struct row *row = &graph->rows.items[node->row];
		report_add_cost(report, &table, cost_of(lister, line));
		table_bar(&table, cost_of(lister, line), graph->totals[report->event]);
		if (!is_inverted)
			report_add_cost(report, &table,
					tree_self(lister->tree, line->node)[report->event]);
		if (graph->has_calls && is_inverted && line->depth)
			table_amount(&table, node->calls, UNIT_COUNT);
		else if (graph->has_calls)
			report_add_calls(&table, row, node->calls);
		if (is_deep)
			table_amount(&table, line->depth, UNIT_COUNT)->tint = TINT_FAINT;
		report_add_name(&table, row)->indent = INDENT * line->depth;
	}
	table_print(&table);
}

static void print_for_people(const struct lister *lister, double least_share)
{
	const struct style *style = lister->report->style;
	print_table(lister);
	const char *note = tree_note(lister->tree);
	if (least_share > 0 || note)
		style_blank_line(style);
	if (least_share > 0)
		style_paragraph(style,
				"Calls under %g%% of the total are left out; see --threshold.",
				100 * least_share);
	if (note)
		style_paragraph(style, "%s", note);
}

static struct error *make_tree(const struct report *report, const struct tree_request *request,
			       uint64_t least_cost, struct tree **out)
{
	CLEANUP(tree_free) struct tree *tree = tree_new(report->graph, report->event);
	if (request->is_inverted)
		return tree_invert(tree, report->event, least_cost, request->most_levels, out);
	*out = take(tree);
	return NULL;
}

struct error *report_tree(const struct report *report, const struct tree_request *request)
{
	uint64_t least_cost = ceill(
		(long double)request->least_share * report->graph->totals[report->event] - 1e-6L);
	CLEANUP(tree_free) struct tree *tree = NULL;
	struct error *error = make_tree(report, request, least_cost, &tree);
	if (error)
		return error;
	CLEANUP(free_memory) bool *is_startup = report_find_startup(report);
	CLEANUP(free_memory)
	uint32_t *depth_below = allocate(tree->nodes.count, sizeof(*depth_below));
	struct lister lister = { report, request, tree, is_startup, least_cost, depth_below };
	tree_walk(tree, list_node, &lister);
	if (lister.lines.count > report->top)
		keep_costliest(&lister, report->top);

	if (report->style->format == OUTPUT_JSON) {
		print_json(&lister);
	} else {
		report_begin(report);
		if (report->style->format == OUTPUT_CSV)
			print_csv(&lister);
		else
			print_for_people(&lister, request->least_share);
		if (report->style->format == OUTPUT_CSV && tree_note(tree))
			log_note("%s", tree_note(tree));
		report_end(report);
	}
	free(lister.lines.items);
	return NULL;
}
