#include "report/document.h"

#include "base/json.h"

#include <inttypes.h>
#include <string.h>

void document_text(FILE *out, const char *key, const char *text)
{
	fprintf(out, ", \"%s\": ", key);
	json_put_string(out, text);
}

void document_number(FILE *out, const char *key, __int128 number)
{
	unsigned __int128 size = number < 0 ? -number : number;
	fprintf(out, ", \"%s\": %s%" PRIu64, key, number < 0 ? "-" : "",
		(uint64_t)MIN(size, UINT64_MAX));
}

void document_amounts(const struct report *report, const char *key, const uint64_t *amounts)
{
	const struct profile *profile = report->graph->profile;
	FILE *out = report->style->out;
	fprintf(out, ", \"%s\": {", key);
	for (size_t event = 0; event < profile->events.count; event++) {
		fputs(event ? ", " : "", out);
		json_put_string(out, profile_event_name(profile, event));
		fprintf(out, ": %" PRIu64, amounts[event]);
	}
	fputc('}', out);
}

void document_notes(FILE *out, const struct profile *const *profiles, size_t count)
{
	document_notes_after(out, &(struct names){ 0 }, profiles, count);
}

void document_notes_after(FILE *out, const struct names *first,
			  const struct profile *const *profiles, size_t count)
{
	CLEANUP(names_free) struct names notes = names_copy(first);
	for (size_t i = 0; i < count; i++)
		ARRAY_FOR_EACH(note, profiles[i]->notes)
			names_add(&notes, profile_text(profiles[i], *note));
	fputs(",\n \"notes\": [", out);
	ARRAY_FOR_EACH(note, notes.all) {
		fputs(document_separator(note == notes.all.items), out);
		json_put_string(out, note->bytes);
	}
	fputc(']', out);
}

static void put_row(const struct report *report, const struct row *row, uint32_t id)
{
	FILE *out = report->style->out;
	fprintf(out, "%s{\"id\": %u", document_separator(id == 0), id);
	document_text(out, "name", row->name);
	document_text(out, "object", row->object);
	document_text(out, "file", row->file);
	if (row->function) {
		document_number(out, "line", row->line);
		document_text(out, "function", row->function);
	}
	document_number(out, "calls", row->calls);
	document_amounts(report, "self", row->self);
	document_amounts(report, "inclusive", row->inclusive);
	if (row->is_inlined)
		fputs(", \"inlined\": true", out);
	if (row->is_bound)
		fputs(", \"inclusive_is_bound\": true", out);
	if (report->graph->profile->is_trace && report->graph->grouping == BY_FUNCTION) {
		fprintf(out, ", \"duration\": {\"min\": %" PRIu64, row->durations.least);
		document_number(out, "median", histogram_percentile(&row->durations, 50));
		document_number(out, "p99", histogram_percentile(&row->durations, 99));
		document_number(out, "max", row->durations.greatest);
		fputc('}', out);
	}
	fputc('}', out);
}

static int arc_order(const void *left, const void *right, void *context)
{
	const struct graph_arc *a = left, *b = right;
	const uint32_t *ids = context;
	return ORDER(ids[a->caller], ids[b->caller]) ?: ORDER(ids[a->callee], ids[b->callee]);
}

static void put_arcs(const struct report *report, uint32_t *ids, const bool *is_chosen)
{
	const struct graph *graph = report->graph;
	FILE *out = report->style->out;
	ARRAY_OF(struct graph_arc) arcs = {
		copy_bytes(graph->arcs.items, graph->arcs.count * sizeof(struct graph_arc)),
		graph->arcs.count
	};
	ARRAY_KEEP(arc, arcs,
		   ids[arc->caller] != NO_ROW && ids[arc->callee] != NO_ROW &&
			   (!is_chosen || is_chosen[arc->caller] || is_chosen[arc->callee]));
	qsort_r(arcs.items, arcs.count, sizeof(*arcs.items), arc_order, ids);
	ARRAY_FOR_EACH(arc, arcs) {
		fprintf(out, "%s{\"caller\": ", document_separator(arc == arcs.items));
		json_put_string(out, graph->rows.items[arc->caller].name);
		document_number(out, "caller_id", ids[arc->caller]);
		document_text(out, "callee", graph->rows.items[arc->callee].name);
		document_number(out, "callee_id", ids[arc->callee]);
		document_number(out, "count", arc->count);
		document_amounts(report, "inclusive", arc->inclusive);
		fputc('}', out);
	}
	free(arcs.items);
}

uint32_t *document_begin(const struct report *report, const row_list *rows, const bool *is_chosen)
{
	const struct graph *graph = report->graph;
	const struct profile *profile = graph->profile;
	FILE *out = report->style->out;
	fputs("{\"events\": [", out);
	for (size_t event = 0; event < profile->events.count; event++) {
		fputs(event ? ", " : "", out);
		json_put_string(out, profile_event_name(profile, event));
	}
	fputc(']', out);
	document_amounts(report, "totals", graph->totals);
	if (profile->is_trace)
		document_number(out, "lost_events", profile->lost_events);

	uint32_t *ids = allocate(graph->rows.count, sizeof(*ids));
	memset(ids, 0xff, graph->rows.count * sizeof(*ids));
	fputs(",\n \"functions\": [", out);
	for (uint32_t id = 0; id < rows->count; id++) {
		ids[rows->items[id]] = id;
		put_row(report, &graph->rows.items[rows->items[id]], id);
	}
	fputs("],\n \"calls\": [", out);
	put_arcs(report, ids, is_chosen);
	fputc(']', out);
	return ids;
}

void document_end(const struct report *report)
{
	document_notes(report->style->out, &report->graph->profile, 1);
	fputs("}\n", report->style->out);
	report_end(report);
}
