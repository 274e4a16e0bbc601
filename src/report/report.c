#include "report/report.h"

#include "base/log.h"
#include "base/text.h"
#include "profile/function_name.h"
#include "profile/owner.h"
#include "profile/runs.h"
#include "profile/short_name.h"
#include "timeline/to_profile.h"

#include <string.h>

// A start-up frame whose own cost is above this share of the total is shown all the same.
#define NOTABLE_SHARE 50

enum unit event_unit(const struct profile *profile, size_t event)
{
	if (timeline_is_time(profile, event))
		return UNIT_TIME;
	return event_is_in_bytes(profile_event_name(profile, event)) ? UNIT_BYTES : UNIT_COUNT;
}

const char *short_origin(const char *object, const char *file)
{
	const char *known = strcmp(object, UNKNOWN_NAME) != 0 ? object : file;
	return strcmp(known, UNKNOWN_NAME) != 0 ? text_base_name(known) : "";
}

row_list report_rank(const struct report *report, const bool *is_chosen, size_t most)
{
	size_t count = report->graph->rows.count;
	row_list rows = { graph_rank(report->graph, report->ranking, report->event), count, count };
	ARRAY_KEEP(row, rows, !is_chosen || is_chosen[*row]);
	rows.count = MIN(rows.count, most);
	return rows;
}

bool *report_find_startup(const struct report *report)
{
	const struct graph *graph = report->graph;
	const struct row *rows = graph->rows.items;
	bool *is_startup = allocate(graph->rows.count, sizeof(*is_startup));
	if (report->shows_startup || graph->grouping > BY_INLINED)
		return is_startup;
	for (size_t i = 0; i < graph->rows.count; i++)
		is_startup[i] = function_name_is_startup(rows[i].name);
	// The loader's entry point has no symbol.
	ARRAY_FOR_EACH(arc, graph->arcs)
		is_startup[arc->caller] |= function_name_is_startup(rows[arc->callee].name) &&
					   function_name_is_address(rows[arc->caller].name) &&
					   !rows[arc->caller].calls;
	for (size_t i = 0; i < graph->rows.count; i++)
		is_startup[i] &=
			rows[i].self[report->event] <= graph->totals[report->event] / NOTABLE_SHARE;
	return is_startup;
}

void report_add_cost(const struct report *report, struct table *table, uint64_t amount)
{
	table_amount(table, amount, event_unit(report->graph->profile, report->event));
	table_percent(table, amount, report->graph->totals[report->event]);
}

void report_add_calls(struct table *table, const struct row *row, uint64_t calls)
{
	if (row->is_inlined)
		table_text(table, "");
	else
		table_amount(table, calls, UNIT_COUNT);
}

struct cell *report_add_name(struct table *table, const struct row *row)
{
	struct cell *cell = table_text(table, row->name);
	cell->mark = row->is_inlined ? INLINED_MARK : NULL;
	return cell;
}

static void print_subject(const struct style *style, const struct profile *profile)
{
	CLEANUP(names_free) struct names commands = { 0 };
	const struct part *first = runs_of_profile(profile).first;
	if (first && first->command)
		names_add(&commands, profile_text(profile, first->command));
	ARRAY_FOR_EACH(part, profile->parts)
		if (part->command)
			names_add(&commands, profile_text(profile, part->command));
	if (commands.all.count == 1)
		style_heading(style, "%s", names_text(&commands, 0));
	else if (commands.all.count)
		style_heading(style, "%s, and %zu more", names_text(&commands, 0),
			      commands.all.count - 1);
}

void report_begin(const struct report *report)
{
	const struct profile *profile = report->graph->profile;
	print_subject(report->style, profile);
	struct text_stream stream;
	FILE *totals = text_stream_open(&stream);
	for (size_t i = 0; i < profile->events.count; i++) {
		size_t event = i == 0 ? report->event : i - (i <= report->event);
		const char *name = profile_event_name(profile, event);
		bool is_plain_time = strcmp(name, "ns") == 0;
		char amount[AMOUNT_SIZE];
		fprintf(totals, "%s%s%s%s",
			i == 0	 ? "Total: "
			: i == 1 ? ". Other events: "
				 : ", ",
			amount_format(report->graph->totals[event], event_unit(profile, event),
				      amount),
			is_plain_time && i == 0 ? "" : " ",
			!is_plain_time ? name
			: i	       ? "in all"
				       : "");
	}
	CLEANUP(free_memory) char *line = text_stream_close(&stream);
	style_paragraph(report->style, "%s", line);
	style_blank_line(report->style);
}

void print_note(const struct style *style, const char *prefix, const char *text)
{
	if (style_is_for_people(style))
		style_paragraph(style, "%s%s", prefix, text);
	else if (style->format == OUTPUT_JSON)
		log_note("%s%s", prefix, text);
	else
		log_warning("%s%s", prefix, text);
}

void print_notes(const struct style *style, const char *prefix, const struct profile *profile)
{
	if (profile->notes.count)
		style_blank_line(style);
	ARRAY_FOR_EACH(note, profile->notes)
		print_note(style, prefix, profile_text(profile, *note));
}

void report_end(const struct report *report)
{
	print_notes(report->style, "", report->graph->profile);
}

void report_introduce(const struct report *report, uint32_t index)
{
	const struct graph *graph = report->graph;
	const struct row *row = &graph->rows.items[index];
	enum unit unit = event_unit(graph->profile, report->event);
	uint64_t self = row->self[report->event], inclusive = row->inclusive[report->event];
	char self_text[AMOUNT_SIZE], inclusive_text[AMOUNT_SIZE], calls[GROUPED_SIZE];
	CLEANUP(free_memory) char *whole = text_printable(row->name);
	CLEANUP(free_memory) char *name = short_name(whole, report->style->width);
	const char *origin = short_origin(row->object, row->file);
	style_heading(report->style, "%s%s", name, row->is_inlined ? " " INLINED_MARK : "");
	bool has_calls = graph->has_calls && !row->is_inlined;
	style_paragraph(
		report->style, "Self %s (%.1f%%), inclusive %s%s (%.1f%%)%s%s%s%s",
		amount_format(self, unit, self_text),
		percent_of(self, graph->totals[report->event]), row->is_bound ? "at most " : "",
		amount_format(inclusive, unit, inclusive_text),
		percent_of(inclusive, graph->totals[report->event]), has_calls ? ", calls " : "",
		has_calls ? text_grouped(row->calls, calls) : "", *origin ? ", in " : "", origin);
}
