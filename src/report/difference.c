#include "report/difference.h"

#include "base/log.h"
#include "base/text.h"
#include "profile/short_name.h"
#include "report/report.h"

#define MOST_LISTED_FAILURES 10
#define MOST_LOGGED_FAILURES 20
#define MOST_LISTED_NOTES 10
#define LONGEST_SENTENCE 300

enum unit difference_unit(const struct difference_report *report)
{
	return event_unit(report->comparison->graphs[NEW]->profile,
			  report->comparison->events[NEW]);
}

void difference_add_change(struct table *table, __int128 change, enum unit unit)
{
	struct cell *cell = table_change(table, change, unit);
	if (change)
		cell->tint = change > 0 ? TINT_RED : TINT_GREEN;
}

static void add_growth(struct table *table, const uint64_t values[SIDES], const bool is_in[SIDES])
{
	char growth[GROWTH_SIZE];
	if (is_in[OLD] && is_in[NEW])
		table_text(table, growth_format(values, growth));
	else
		table_text(table, is_in[NEW] ? "new" : "gone");
}

void difference_add_totals(const struct difference_report *report, const struct change_set *set,
			   struct table *table)
{
	difference_add_change(table, difference(set->totals), difference_unit(report));
	add_growth(table, set->totals, set->is_in);
	table_amount(table, set->totals[OLD], difference_unit(report));
	table_amount(table, set->totals[NEW], difference_unit(report));
}

static void add_columns(const struct comparison *comparison, enum ranking ranking, bool splits,
			struct table *table)
{
	enum grouping grouping = comparison->graphs[NEW]->grouping;
	static const char *const titles[] = {
		[RANK_SELF] = "Self", [RANK_INCLUSIVE] = "Inclusive", [RANK_CALLS] = "Calls"
	};
	table_column(table, titles[ranking], COLUMN_NUMBER, 0);
	table_column(table, "", COLUMN_BAR, 6);
	table_column(table, "%", COLUMN_NUMBER, 0);
	table_column(table, "Old", COLUMN_NUMBER, 4);
	table_column(table, "New", COLUMN_NUMBER, 5);
	if (splits) {
		table_column(table, "From calls", COLUMN_NUMBER, 1);
		table_column(table, "From cost/call", COLUMN_NUMBER, 2);
		table_column(table, "Calls", COLUMN_NUMBER, 3);
	}
	if (grouping <= BY_LINE)
		table_column(table, "Function", COLUMN_FUNCTION, 0);
	else
		table_column(table, "Name", grouping <= BY_OBJECT ? COLUMN_PATH : COLUMN_TEXT, 0);
	table_column(table, grouping == BY_LINE ? "Line" : "", COLUMN_LABEL,
		     grouping == BY_LINE ? 0 : 7);
}

void difference_add_calls(struct table *table, const uint64_t calls[SIDES])
{
	char old[GROUPED_SIZE], new[GROUPED_SIZE];
	if (difference(calls))
		table_cell(table, "%s %s %s", text_grouped(calls[OLD], old),
			   table->style->has_unicode ? "→" : "->", text_grouped(calls[NEW], new));
	else
		table_amount(table, calls[NEW], UNIT_COUNT);
}

static void add_split(const struct difference_report *report, const struct change *change,
		      struct table *table)
{
	table_change(table, change->from_calls, difference_unit(report));
	table_change(table, change->from_cost_per_call, difference_unit(report));
	difference_add_calls(table, change->calls);
}

static const char *origin_of(const struct comparison *comparison, const struct match *match)
{
	if (match->function)
		return text_base_name(match->name);
	return comparison->graphs[NEW]->grouping < BY_LINE
		       ? short_origin(match->object, match->file)
		       : "";
}

void difference_print_changes(const struct difference_report *report, const struct change_set *set,
			      size_t most)
{
	const struct comparison *comparison = report->comparison;
	enum ranking ranking = set->label && comparison->ranking == RANK_INCLUSIVE
				       ? RANK_SELF
				       : comparison->ranking;
	bool splits = ranking == RANK_SELF && comparison->graphs[OLD]->has_calls &&
		      comparison->graphs[NEW]->has_calls;
	enum unit unit = ranking == RANK_CALLS ? UNIT_COUNT : difference_unit(report);
	struct table table = { report->style };
	add_columns(comparison, ranking, splits, &table);
	for (size_t i = 0; i < MIN(set->changes.count, most); i++) {
		const struct change *change = &set->changes.items[i];
		const struct match *match = change->match;
		const uint64_t *values = change_values(change, ranking);
		difference_add_change(&table, difference(values), unit);
		table_bar(&table, size_of_change(values),
			  size_of_change(change_values(set->changes.items, ranking)));
		add_growth(&table, values, match->is_in);
		table_amount(&table, values[OLD], unit);
		table_amount(&table, values[NEW], unit);
		if (splits)
			add_split(report, change, &table);
		table_text(&table, match->function ?: match->name);
		table_text(&table, origin_of(comparison, match))->tint = TINT_FAINT;
	}
	table_print(&table);
}

static void print_headline(const struct difference_report *report)
{
	const struct comparison *comparison = report->comparison;
	const uint64_t *totals = comparison->whole.totals;
	char old[AMOUNT_SIZE], new[AMOUNT_SIZE], growth[GROWTH_SIZE];
	style_heading(report->style, "%s: %s %s %s (%s)",
		      difference_unit(report) == UNIT_TIME
			      ? "Time"
			      : profile_event_name(comparison->graphs[NEW]->profile,
						   comparison->events[NEW]),
		      amount_format(totals[OLD], difference_unit(report), old),
		      report->style->has_unicode ? "→" : "->",
		      amount_format(totals[NEW], difference_unit(report), new),
		      growth_format(totals, growth));
}

static void print_verdict(const struct difference_report *report)
{
	size_t count = report->verdict->failures.count;
	if (!count)
		style_paragraph(report->style, "The gate is passed.");
	for (size_t i = 0; i < MIN(count, MOST_LISTED_FAILURES); i++) {
		CLEANUP(free_memory)
		char *whole = text_printable(report->verdict->failures.items[i].reason);
		CLEANUP(free_memory) char *reason = short_middle(whole, LONGEST_SENTENCE);
		style_paragraph(report->style, "FAILED: %s.", reason);
	}
	if (count > MOST_LISTED_FAILURES)
		style_paragraph(report->style, "There are %zu more failures.",
				count - MOST_LISTED_FAILURES);
}

static void print_whole(const struct difference_report *report)
{
	const struct change_set *whole = &report->comparison->whole;
	style_blank_line(report->style);
	if (!whole->changes.count) {
		style_paragraph(report->style, "No differences.");
		return;
	}
	if (report->comparison->is_suite)
		style_heading(report->style, "In all benchmarks");
	difference_print_changes(report, whole, report->top);
	if (whole->changes.count > report->top)
		style_paragraph(report->style, "%zu smaller changes; --top=N shows more.",
				whole->changes.count - report->top);
}

static void print_own_notes(const struct difference_report *report)
{
	const struct names *notes = &report->comparison->notes;
	for (uint32_t i = 0; i < MIN(notes->all.count, MOST_LISTED_NOTES); i++) {
		CLEANUP(free_memory) char *whole = text_printable(names_text(notes, i));
		CLEANUP(free_memory) char *note = short_middle(whole, LONGEST_SENTENCE);
		print_note(report->style, "", note);
	}
	if (notes->all.count > MOST_LISTED_NOTES)
		print_note(report->style, "", "The JSON has more such notes.");
}

// In a suite the benchmarks matter most, and otherwise the functions.
static void print_tables(const struct difference_report *report)
{
	if (report->comparison->is_suite)
		difference_print_parts(report);
	print_whole(report);
	difference_print_callers(report);
	if (!report->comparison->is_suite)
		difference_print_parts(report);
}

void difference_print(const struct difference_report *report)
{
	print_headline(report);
	if (report->verdict)
		print_verdict(report);
	print_own_notes(report);
	if (report->style->format == OUTPUT_JSON)
		difference_print_json(report);
	else if (report->style->format == OUTPUT_CSV)
		difference_print_csv(report);
	else
		print_tables(report);
	print_notes(report->style, "Old: ", report->comparison->graphs[OLD]->profile);
	print_notes(report->style, "New: ", report->comparison->graphs[NEW]->profile);
	fflush(report->style->out);
	for (size_t i = 0;
	     report->verdict && i < MIN(report->verdict->failures.count, MOST_LOGGED_FAILURES); i++)
		log_warning("%s", report->verdict->failures.items[i].reason);
}
