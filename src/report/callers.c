#include "report/report.h"

#include "report/document.h"

// How many functions are shown to people when a pattern matches many.
#define MOST_SHOWN 8

typedef ARRAY_OF(struct graph_arc) arc_list;

struct arc_sorter {
	const struct report *report;
	bool of_callers;
};

static const struct row *far_end(const struct arc_sorter *sorter, const struct graph_arc *arc)
{
	return &sorter->report->graph->rows.items[sorter->of_callers ? arc->caller : arc->callee];
}

static int greatest_first(const void *left, const void *right, void *context)
{
	const struct graph_arc *a = left, *b = right;
	const struct arc_sorter *sorter = context;
	size_t event = sorter->report->event;
	int by_calls = sorter->report->ranking == RANK_CALLS ? ORDER(b->count, a->count) : 0;
	int order = by_calls ?: ORDER(b->inclusive[event], a->inclusive[event]);
	return order ?: row_order(far_end(sorter, a), far_end(sorter, b));
}

static arc_list arcs_of(struct arc_sorter *sorter, uint32_t row)
{
	arc_list arcs = { 0 };
	ARRAY_FOR_EACH(arc, sorter->report->graph->arcs)
		if ((sorter->of_callers ? arc->callee : arc->caller) == row)
			ARRAY_ADD(arcs, *arc);
	if (arcs.count)
		qsort_r(arcs.items, arcs.count, sizeof(*arcs.items), greatest_first, sorter);
	return arcs;
}

static void print_side(const struct report *report, uint32_t row, bool of_callers)
{
	const struct graph *graph = report->graph;
	struct arc_sorter sorter = { report, of_callers };
	arc_list arcs = arcs_of(&sorter, row);
	if (!arcs.count)
		return;
	struct table table = { report->style };
	table_column(&table, "Inclusive", COLUMN_NUMBER, 0);
	table_column(&table, "%", COLUMN_NUMBER, 0);
	table_column(&table, "", COLUMN_BAR, 1);
	if (graph->has_calls)
		table_column(&table, "Calls", COLUMN_NUMBER, 0);
	table_column(&table, of_callers ? "Caller" : "Callee", COLUMN_FUNCTION, 0);
	table_column(&table, "", COLUMN_LABEL, 2);
	for (const struct graph_arc *arc = arcs.items;
	     arc < arcs.items + MIN(arcs.count, report->top); arc++) {
		const struct row *other = far_end(&sorter, arc);
		report_add_cost(report, &table, arc->inclusive[report->event]);
		table_bar(&table, arc->inclusive[report->event],
			  graph->rows.items[row].inclusive[report->event]);
		if (graph->has_calls)
			report_add_calls(&table, &graph->rows.items[arc->callee], arc->count);
		report_add_name(&table, other);
		table_text(&table, arc->caller == arc->callee
					   ? "(recursion)"
					   : short_origin(other->object, other->file))
			->tint = TINT_FAINT;
	}
	style_blank_line(report->style);
	table_print(&table);
	if (arcs.count > report->top)
		style_paragraph(report->style, "%zu more; --top=N shows more.",
				arcs.count - report->top);
	free(arcs.items);
}

static void print_for_people(const struct report *report, const bool *is_chosen)
{
	row_list rows = report_rank(report, is_chosen, SIZE_MAX);
	for (size_t i = 0; i < MIN(rows.count, MOST_SHOWN); i++) {
		if (i)
			style_blank_line(report->style);
		report_introduce(report, rows.items[i]);
		print_side(report, rows.items[i], true);
		print_side(report, rows.items[i], false);
	}
	if (rows.count > MOST_SHOWN) {
		style_blank_line(report->style);
		style_paragraph(report->style, "%zu more functions match.",
				rows.count - MOST_SHOWN);
	}
	free(rows.items);
}

static void print_csv(const struct report *report, const bool *is_chosen)
{
	const struct graph *graph = report->graph;
	struct table table = { report->style };
	table_column(&table, "caller", COLUMN_TEXT, 0);
	table_column(&table, "callee", COLUMN_TEXT, 0);
	table_column(&table, "calls", COLUMN_NUMBER, 0);
	table_column(&table, "inclusive", COLUMN_NUMBER, 0);
	arc_list arcs = { 0 };
	ARRAY_FOR_EACH(arc, graph->arcs)
		if (is_chosen[arc->caller] || is_chosen[arc->callee])
			ARRAY_ADD(arcs, *arc);
	if (arcs.count)
		qsort_r(arcs.items, arcs.count, sizeof(*arcs.items), greatest_first,
			&(struct arc_sorter){ report });
	arcs.count = MIN(arcs.count, report->top);
	ARRAY_FOR_EACH(arc, arcs) {
		table_text(&table, graph->rows.items[arc->caller].name);
		table_text(&table, graph->rows.items[arc->callee].name);
		table_amount(&table, arc->count, UNIT_COUNT);
		table_amount(&table, arc->inclusive[report->event], UNIT_COUNT);
	}
	free(arcs.items);
	table_print(&table);
}

static void print_json(const struct report *report, const bool *is_chosen)
{
	const struct graph *graph = report->graph;
	CLEANUP(free_memory)
	bool *is_near = copy_bytes(is_chosen, graph->rows.count * sizeof(*is_near));
	ARRAY_FOR_EACH(arc, graph->arcs)
		if (is_chosen[arc->caller] || is_chosen[arc->callee])
			is_near[arc->caller] = is_near[arc->callee] = true;
	row_list rows = report_rank(report, is_near, report->top);
	free(document_begin(report, &rows, is_chosen));
	document_end(report);
	free(rows.items);
}

void report_callers(const struct report *report, const bool *is_chosen)
{
	if (report->style->format == OUTPUT_JSON) {
		print_json(report, is_chosen);
		return;
	}
	report_begin(report);
	(report->style->format == OUTPUT_CSV ? print_csv : print_for_people)(report, is_chosen);
	report_end(report);
}
