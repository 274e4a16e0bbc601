#include "report/report.h"

#include "base/text.h"
#include "profile/cycles.h"
#include "profile/owner.h"
#include "profile/stacks.h"
#include "report/document.h"

#include <string.h>

static const struct {
	const char *title, *key;
	unsigned percent, spare;
} statistics[] = {
	{ "Min", "min", 0, 6 },
	{ "Median", "median", 50, 2 },
	{ "p99", "p99", 99, 4 },
	{ "Max", "max", 100, 1 },
};

static size_t statistic_count(const struct graph *graph)
{
	return graph->profile->is_trace && graph->grouping == BY_FUNCTION ? COUNT_OF(statistics)
									  : 0;
}

static const char *const cycle_titles[CYCLE_CAUSES] = { "Exec", "Memory", "Mispred" };

static bool splits_cycles(const struct report *report)
{
	return cycles_find_causes(report->graph->profile, report->event,
				  (size_t[CYCLE_CAUSES]){ 0 });
}

static void add_cycle_shares(const struct report *report, const struct row *row,
			     struct table *table)
{
	const uint64_t *amounts = report->ranking == RANK_INCLUSIVE ? row->inclusive : row->self;
	size_t causes[CYCLE_CAUSES];
	if (!cycles_find_causes(report->graph->profile, report->event, causes))
		return;
	for (size_t i = 0; i < CYCLE_CAUSES; i++) {
		if (amounts[report->event])
			table_cell(table, "%.0f%%",
				   percent_of(amounts[causes[i]], amounts[report->event]));
		else
			table_text(table, "");
	}
}

static void add_durations(const struct graph *graph, const struct row *row, struct table *table)
{
	for (size_t i = 0; i < statistic_count(graph); i++) {
		if (row->durations.count)
			table_amount(table,
				     histogram_percentile(&row->durations, statistics[i].percent),
				     UNIT_TIME);
		else
			table_text(table, "");
	}
}

static void add_csv_columns(const struct graph *graph, struct table *table)
{
	const struct profile *profile = graph->profile;
	table_column(table, "name", COLUMN_TEXT, 0);
	table_column(table, "object", COLUMN_TEXT, 0);
	table_column(table, "file", COLUMN_TEXT, 0);
	if (graph->grouping == BY_LINE) {
		table_column(table, "line", COLUMN_NUMBER, 0);
		table_column(table, "function", COLUMN_TEXT, 0);
	}
	table_column(table, "calls", COLUMN_NUMBER, 0);
	for (size_t i = 0; i < 2 * profile->events.count; i++) {
		CLEANUP(free_memory)
		char *title = format_text("%s_%s", i % 2 ? "inclusive" : "self",
					  profile_event_name(profile, i / 2));
		table_column(table, title, COLUMN_NUMBER, 0);
	}
	for (size_t i = 0; i < statistic_count(graph); i++)
		table_column(table, statistics[i].key, COLUMN_NUMBER, 0);
	if (profile->has_copies)
		table_column(table, "inlined", COLUMN_NUMBER, 0);
}

static void print_csv(const struct report *report, const row_list *rows)
{
	const struct graph *graph = report->graph;
	struct table table = { report->style };
	add_csv_columns(graph, &table);
	ARRAY_FOR_EACH(index, *rows) {
		const struct row *row = &graph->rows.items[*index];
		table_text(&table, row->name);
		table_text(&table, row->object);
		table_text(&table, row->file);
		if (row->function) {
			table_amount(&table, row->line, UNIT_COUNT);
			table_text(&table, row->function);
		}
		table_amount(&table, row->calls, UNIT_COUNT);
		for (size_t event = 0; event < graph->profile->events.count; event++) {
			table_amount(&table, row->self[event], UNIT_COUNT);
			table_amount(&table, row->inclusive[event], UNIT_COUNT);
		}
		add_durations(graph, row, &table);
		if (graph->profile->has_copies)
			table_amount(&table, row->is_inlined, UNIT_COUNT);
	}
	table_print(&table);
}

// Without stacks, nearly every file and object is in a cycle, and has only a loose bound.
static bool shows_inclusive(const struct report *report)
{
	const struct graph *graph = report->graph;
	if (report->ranking == RANK_INCLUSIVE)
		return true;
	return graph->is_from_stacks ? graph->grouping < BY_THREAD
				     : graph->grouping < BY_FILE && graph->profile->calls.count;
}

static bool ranks_by_percentile(const struct report *report, unsigned percent)
{
	return report->ranking >= RANK_MAX && percent == (report->ranking == RANK_MAX ? 100 : 99);
}

static void add_columns(const struct report *report, struct table *table)
{
	static const struct {
		const char *title;
		enum column_kind kind;
	} subjects[] = {
		[BY_FUNCTION] = { "Function", COLUMN_FUNCTION },
		[BY_INLINED] = { "Function", COLUMN_FUNCTION },
		[BY_LINE] = { "Line", COLUMN_LABEL },
		[BY_FILE] = { "File", COLUMN_PATH },
		[BY_OBJECT] = { "Object", COLUMN_PATH },
		[BY_THREAD] = { "Thread", COLUMN_TEXT },
		[BY_PART] = { "Part", COLUMN_TEXT },
		[BY_PROCESS] = { "Process", COLUMN_TEXT },
		[BY_COMMAND] = { "Command", COLUMN_TEXT },
		[BY_BENCHMARK] = { "Benchmark", COLUMN_TEXT },
	};
	const struct graph *graph = report->graph;
	bool is_by_inclusive = report->ranking == RANK_INCLUSIVE;
	table_column(table, "Self", COLUMN_NUMBER, is_by_inclusive ? 5 : 0);
	table_column(table, "Self%", COLUMN_NUMBER, is_by_inclusive ? 1 : 0);
	table_column(table, "", COLUMN_BAR, 1);
	for (size_t i = 0; splits_cycles(report) && i < CYCLE_CAUSES; i++)
		table_column(table, cycle_titles[i], COLUMN_NUMBER, 0);
	if (shows_inclusive(report)) {
		table_column(table, "Inclusive", COLUMN_NUMBER, is_by_inclusive ? 0 : 5);
		table_column(table, "Incl%", COLUMN_NUMBER, is_by_inclusive ? 0 : 3);
	}
	if (graph->has_calls)
		table_column(table, "Calls", COLUMN_NUMBER, report->ranking == RANK_CALLS ? 0 : 2);
	for (size_t i = 0; i < statistic_count(graph); i++)
		table_column(table, statistics[i].title, COLUMN_NUMBER,
			     ranks_by_percentile(report, statistics[i].percent)
				     ? 0
				     : statistics[i].spare);
	table_column(table, subjects[graph->grouping].title, subjects[graph->grouping].kind, 0);
	if (graph->grouping == BY_LINE)
		table_column(table, "Function", COLUMN_FUNCTION, 0);
	else if (graph->grouping < BY_LINE)
		table_column(table, "", COLUMN_LABEL, 7);
}

// Namesakes in one object are told apart by their files.
static const char *origin_among(const struct graph *graph, const row_list *rows,
				const struct row *row)
{
	const size_t within_sight = 100;
	for (size_t i = 0; i < MIN(rows->count, within_sight); i++) {
		const struct row *other = &graph->rows.items[rows->items[i]];
		if (other != row && other->name == row->name && other->object == row->object &&
		    other->is_inlined == row->is_inlined)
			return text_base_name(row->file);
	}
	return short_origin(row->object, row->file);
}

static void add_numbers(const struct report *report, const struct row *row, struct table *table)
{
	const struct graph *graph = report->graph;
	uint64_t self = row->self[report->event], inclusive = row->inclusive[report->event];
	uint64_t total = graph->totals[report->event];
	report_add_cost(report, table, self);
	table_bar(table, report->ranking == RANK_INCLUSIVE ? inclusive : self, total);
	add_cycle_shares(report, row, table);
	if (shows_inclusive(report)) {
		table_amount(table, inclusive, event_unit(graph->profile, report->event));
		table_cell(table, "%s%.1f%%",
			   !row->is_bound		? ""
			   : report->style->has_unicode ? "≤"
							: "<=",
			   percent_of(inclusive, total));
	}
	if (graph->has_calls)
		report_add_calls(table, row, row->calls);
	add_durations(graph, row, table);
}

// `left_out` is the number of rows that --top has cut off.
static void print_table(const struct report *report, const row_list *rows, size_t left_out)
{
	const struct graph *graph = report->graph;
	struct table table = { report->style };
	add_columns(report, &table);
	bool has_bounds = false;
	uint64_t shown = 0;
	ARRAY_FOR_EACH(index, *rows) {
		const struct row *row = &graph->rows.items[*index];
		add_numbers(report, row, &table);
		if (row->function) {
			table_text(&table, text_base_name(row->name));
			table_text(&table, row->function);
		} else {
			report_add_name(&table, row);
		}
		if (graph->grouping < BY_LINE)
			table_text(&table, origin_among(graph, rows, row))->tint = TINT_FAINT;
		has_bounds |= row->is_bound && shows_inclusive(report);
		shown += row->self[report->event];
	}
	table_print(&table);

	uint64_t total = graph->totals[report->event];
	if (left_out) {
		style_blank_line(report->style);
		style_paragraph(report->style,
				"%zu more rows have %.1f%% of the cost; --top=N shows more.",
				left_out, percent_of(total - shown, total));
	}
	if (splits_cycles(report))
		style_paragraph(
			report->style,
			"Exec, Memory and Mispred divide a row's %s cycles: executing, waiting "
			"for memory, and mispredicted branches.",
			report->ranking == RANK_INCLUSIVE ? "inclusive" : "own");
	if (has_bounds)
		style_paragraph(report->style,
				"A marked inclusive cost is an upper bound: calls may lead "
				"back to the row, and the profile does not say which do.%s",
				graph->grouping == BY_FUNCTION && !graph->profile->stacks.count
					? " count --stacks makes it exact."
					: "");
}

// Folded stacks have it, but the calls, from which the rows then come, do not.
static bool is_empty_elision(const struct graph *graph, uint32_t row)
{
	const struct row *found = &graph->rows.items[row];
	return graph->profile->has_folded_stacks && strcmp(found->name, ELISION_NAME) == 0 &&
	       amounts_are_zero(found->inclusive, graph->profile->events.count);
}

// Most functions never allocate, and would fill the table.
static bool is_off_the_heap(const struct report *report, uint32_t row)
{
	const struct graph *graph = report->graph;
	return style_is_for_people(report->style) && graph->grouping < BY_THREAD &&
	       event_is_of_heap(profile_event_name(graph->profile, report->event)) &&
	       !graph->rows.items[row].inclusive[report->event];
}

void report_rows(const struct report *report)
{
	CLEANUP(free_memory) bool *is_shown = report_find_startup(report);
	for (size_t i = 0; i < report->graph->rows.count; i++)
		is_shown[i] = !is_shown[i] && !is_empty_elision(report->graph, i) &&
			      !is_off_the_heap(report, i);
	row_list rows = report_rank(report, is_shown, SIZE_MAX);
	size_t left_out = rows.count - MIN(rows.count, report->top);
	rows.count -= left_out;
	if (report->style->format == OUTPUT_JSON) {
		free(document_begin(report, &rows, NULL));
		document_end(report);
	} else {
		report_begin(report);
		if (report->style->format == OUTPUT_CSV)
			print_csv(report, &rows);
		else
			print_table(report, &rows, left_out);
		report_end(report);
	}
	free(rows.items);
}
