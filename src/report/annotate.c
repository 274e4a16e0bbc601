#include "report/report.h"

#include "report/document.h"
#include "report/listing.h"

#include <inttypes.h>

static const char *const site_keys[] = { "function", "file",	"inlined", "callee",
					 "line",     "address", "calls",   "cost" };
#define TEXT_KEYS 4

static void add_csv_site(const struct report *report, uint32_t row, const struct site *site,
			 struct table *table)
{
	const struct graph *graph = report->graph;
	const struct location *location = &site->location;
	table_text(table, graph->rows.items[row].name);
	table_text(table, profile_text(graph->profile, location->file));
	table_text(table, location->inlined ? profile_text(graph->profile, location->inlined) : "");
	table_text(table, site->callee == NO_ROW ? "" : site_callee_name(graph, site));
	table_amount(table, location->line, UNIT_COUNT);
	table_cell(table, "0x%" PRIx64, location->address);
	table_amount(table, site->count, UNIT_COUNT);
	table_amount(table, site->cost, UNIT_COUNT);
}

static void print_csv(const struct report *report, const row_list *rows, bool by_address)
{
	struct table table = { report->style };
	for (size_t i = 0; i < COUNT_OF(site_keys); i++)
		table_column(&table, site_keys[i], i < TEXT_KEYS ? COLUMN_TEXT : COLUMN_NUMBER, 0);
	CLEANUP(site_finder_free) struct site_finder finder = site_finder_new(report->graph);
	ARRAY_FOR_EACH(row, *rows) {
		site_list sites = sites_of(&finder, *row, report->event, by_address);
		ARRAY_FOR_EACH(site, sites)
			add_csv_site(report, *row, site, &table);
		free(sites.items);
	}
	table_print(&table);
}

static void put_json_site(const struct report *report, const struct site *site)
{
	const struct graph *graph = report->graph;
	const struct location *location = &site->location;
	FILE *out = report->style->out;
	document_text(out, "file", profile_text(graph->profile, location->file));
	document_number(out, "line", location->line);
	if (location->address)
		document_number(out, "address", location->address);
	if (location->inlined)
		document_text(out, "inlined", profile_text(graph->profile, location->inlined));
	if (site->callee != NO_ROW) {
		document_text(out, "callee", site_callee_name(graph, site));
		document_number(out, "calls", site->count);
	}
	if (site_calls_inlined(graph, site))
		fputs(", \"callee_is_inlined\": true", out);
	document_number(out, "cost", site->cost);
}

static void print_json(const struct report *report, const row_list *rows, bool by_address)
{
	FILE *out = report->style->out;
	free(document_begin(report, rows, NULL));
	fputs(",\n \"sites\": [", out);
	CLEANUP(site_finder_free) struct site_finder finder = site_finder_new(report->graph);
	for (size_t id = 0, written = 0; id < rows->count; id++) {
		site_list sites = sites_of(&finder, rows->items[id], report->event, by_address);
		ARRAY_FOR_EACH(site, sites) {
			fprintf(out, "%s{\"function_id\": %zu", document_separator(!written++), id);
			put_json_site(report, site);
			fputc('}', out);
		}
		free(sites.items);
	}
	fputc(']', out);
	document_end(report);
}

static void print_for_people(const struct report *report, const row_list *rows,
			     const struct annotation *annotation)
{
	CLEANUP(site_finder_free) struct site_finder finder = site_finder_new(report->graph);
	ARRAY_FOR_EACH(row, *rows) {
		if (row != rows->items)
			style_blank_line(report->style);
		report_introduce(report, *row);
		site_list sites =
			sites_of(&finder, *row, report->event, annotation->by_instruction);
		if (annotation->by_instruction)
			listing_of_instructions(report, *row, &sites);
		else
			listing_of_source(report, *row, &sites, annotation->source_directories);
		free(sites.items);
	}
}

void report_annotated(const struct report *report, const bool *is_chosen,
		      const struct annotation *annotation)
{
	row_list rows = report_rank(report, is_chosen, report->top);
	if (report->style->format == OUTPUT_JSON) {
		print_json(report, &rows, annotation->by_instruction);
	} else {
		report_begin(report);
		if (report->style->format == OUTPUT_CSV)
			print_csv(report, &rows, annotation->by_instruction);
		else
			print_for_people(report, &rows, annotation);
		report_end(report);
	}
	free(rows.items);
}
