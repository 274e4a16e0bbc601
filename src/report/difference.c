#include "report/difference.h"

#include "base/log.h"
#include "base/text.h"
#include "report/report.h"

// With these, the Markdown stays far below the 65,536 characters of a comment on GitHub.
#define MOST_EXPLAINED_PARTS 5
#define CHANGES_PER_PART 5
#define MOST_LOGGED_FAILURES 20

#define GROWTH_SIZE 32

bool difference_fails(const struct difference_report *report, const struct change_set *set)
{
	__int128 growth = difference(set->totals);
	return report->has_gate && set->is_in[OLD] && set->is_in[NEW] && growth > 0 &&
	       (unsigned __int128)growth * 100 * PERCENT >
		       (unsigned __int128)set->totals[OLD] * report->limit;
}

static const char *format_growth(const uint64_t values[SIDES], char buffer[GROWTH_SIZE])
{
	if (!values[OLD] || values[OLD] == values[NEW])
		return values[NEW] == values[OLD] ? "0%" : "from 0";
	double percent = 100.0 * (double)difference(values) / (double)values[OLD];
	snprintf(buffer, GROWTH_SIZE, percent > -0.01 && percent < 0.01 ? "%+.1g%%" : "%+.2f%%",
		 percent);
	return buffer;
}

static void check(const struct difference_report *report, const struct change_set *set,
		  size_t *failures)
{
	char growth[GROWTH_SIZE];
	if (difference_fails(report, set) && ++*failures <= MOST_LOGGED_FAILURES)
		log_warning("%s%s grew (%s) by more than the limit of %g%%",
			    set->label ? "the part " : "the total", set->label ?: "",
			    format_growth(set->totals, growth), (double)report->limit / PERCENT);
}

bool difference_passes(const struct difference_report *report)
{
	size_t failures = 0;
	check(report, &report->comparison->whole, &failures);
	ARRAY_FOR_EACH(part, report->comparison->parts)
		check(report, part, &failures);
	return !failures;
}

static bool is_time(const struct difference_report *report)
{
	return event_is_time(report->comparison->graphs[NEW]->profile,
			     report->comparison->events[NEW]);
}

static void add_change(struct table *table, __int128 change, bool as_time)
{
	table_change(table, change, as_time)->tint = change > 0	  ? TINT_RED
						     : change < 0 ? TINT_GREEN
								  : TINT_NONE;
}

static void add_growth(struct table *table, const uint64_t values[SIDES], const bool is_in[SIDES])
{
	char growth[GROWTH_SIZE];
	table_text(table, !is_in[OLD]	? "new"
			  : !is_in[NEW] ? "gone"
					: format_growth(values, growth));
}

static uint64_t size_of(const uint64_t values[SIDES])
{
	return MAX(values[OLD], values[NEW]) - MIN(values[OLD], values[NEW]);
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
	table_column(table, grouping <= BY_LINE ? "Function" : "Name",
		     grouping <= BY_LINE     ? COLUMN_FUNCTION
		     : grouping <= BY_OBJECT ? COLUMN_PATH
					     : COLUMN_TEXT,
		     0);
	table_column(table, grouping == BY_LINE ? "Line" : "", COLUMN_LABEL,
		     grouping == BY_LINE ? 0 : 7);
}

static void add_split(const struct difference_report *report, const struct change *change,
		      struct table *table)
{
	char old[GROUPED_SIZE], new[GROUPED_SIZE];
	table_change(table, change->from_calls, is_time(report));
	table_change(table, change->from_cost_per_call, is_time(report));
	if (difference(change->calls))
		table_cell(table, "%s %s %s", text_grouped(change->calls[OLD], old),
			   report->style->has_unicode ? "→" : "->",
			   text_grouped(change->calls[NEW], new));
	else
		table_amount(table, change->calls[NEW], false);
}

static void print_changes(const struct difference_report *report, const struct change_set *set,
			  size_t most)
{
	const struct comparison *comparison = report->comparison;
	enum ranking ranking = set->label && comparison->ranking == RANK_INCLUSIVE
				       ? RANK_SELF
				       : comparison->ranking;
	bool splits = ranking == RANK_SELF && comparison->graphs[OLD]->has_calls &&
		      comparison->graphs[NEW]->has_calls;
	bool as_time = ranking != RANK_CALLS && is_time(report);
	struct table table = { report->style };
	add_columns(comparison, ranking, splits, &table);
	for (size_t i = 0; i < MIN(set->changes.count, most); i++) {
		const struct change *change = &set->changes.items[i];
		const struct match *match = change->match;
		const uint64_t *values = change_values(change, ranking);
		add_change(&table, difference(values), as_time);
		table_bar(&table, size_of(values),
			  size_of(change_values(set->changes.items, ranking)));
		add_growth(&table, values, match->is_in);
		table_amount(&table, values[OLD], as_time);
		table_amount(&table, values[NEW], as_time);
		if (splits)
			add_split(report, change, &table);
		table_text(&table, match->function ?: match->name);
		table_text(&table, match->function ? text_base_name(match->name)
				   : comparison->graphs[NEW]->grouping < BY_LINE
					   ? short_origin(match->object, match->file)
					   : "")
			->tint = TINT_FAINT;
	}
	table_print(&table);
}

typedef ARRAY_OF(const struct change_set *) set_list;

static double relative_size(const struct change_set *set)
{
	return (double)size_of(set->totals) /
	       (double)MAX(MAX(set->totals[OLD], set->totals[NEW]), 1);
}

// Those that fail the gate come first, and those on one side only last.
static int most_changed_first(const void *left, const void *right, void *report)
{
	const struct change_set *a = *(const struct change_set *const *)left;
	const struct change_set *b = *(const struct change_set *const *)right;
	return ORDER(difference_fails(report, b), difference_fails(report, a))
	       ?: ORDER(b->is_in[OLD] && b->is_in[NEW] && b->changes.count, a->is_in[OLD] && a->is_in[NEW] && a->changes.count)
	       ?: ORDER(relative_size(b), relative_size(a)) ?: ORDER(a, b);
}

static void print_part_totals(const struct difference_report *report, const set_list *parts)
{
	struct table table = { report->style };
	table_column(&table, "Change", COLUMN_NUMBER, 0);
	table_column(&table, "%", COLUMN_NUMBER, 0);
	table_column(&table, "Old", COLUMN_NUMBER, 1);
	table_column(&table, "New", COLUMN_NUMBER, 2);
	table_column(&table, "", COLUMN_NUMBER, 0);
	table_column(&table, "Part", COLUMN_TEXT, 0);
	for (size_t i = 0; i < MIN(parts->count, report->top); i++) {
		const struct change_set *part = parts->items[i];
		add_change(&table, difference(part->totals), is_time(report));
		add_growth(&table, part->totals, part->is_in);
		table_amount(&table, part->totals[OLD], is_time(report));
		table_amount(&table, part->totals[NEW], is_time(report));
		table_text(&table, difference_fails(report, part) ? "FAILED" : "")->tint = TINT_RED;
		table_text(&table, part->label);
	}
	style_blank_line(report->style);
	table_print(&table);
	if (parts->count > report->top)
		style_paragraph(report->style, "%zu more parts; --top=N shows more.",
				parts->count - report->top);
}

static void print_parts(const struct difference_report *report)
{
	set_list parts = { 0 };
	ARRAY_FOR_EACH(part, report->comparison->parts)
		ARRAY_ADD(parts, part);
	qsort_r(parts.items, parts.count, sizeof(*parts.items), most_changed_first, (void *)report);
	print_part_totals(report, &parts);
	for (size_t i = 0; i < MIN(parts.count, MOST_EXPLAINED_PARTS); i++) {
		const struct change_set *part = parts.items[i];
		if (!part->is_in[OLD] || !part->is_in[NEW] || !part->changes.count)
			break;
		style_blank_line(report->style);
		style_heading(report->style, "In %s", part->label);
		print_changes(report, part, MIN(report->top, CHANGES_PER_PART));
	}
	free(parts.items);
}

static void print_verdict(const struct difference_report *report)
{
	const struct comparison *comparison = report->comparison;
	const uint64_t *totals = comparison->whole.totals;
	char old[AMOUNT_SIZE], new[AMOUNT_SIZE], growth[GROWTH_SIZE];
	style_heading(report->style, "%s: %s %s %s (%s)",
		      is_time(report) ? "Time"
				      : profile_event_name(comparison->graphs[NEW]->profile,
							   comparison->events[NEW]),
		      amount_format(totals[OLD], is_time(report), old),
		      report->style->has_unicode ? "→" : "->",
		      amount_format(totals[NEW], is_time(report), new),
		      format_growth(totals, growth));
	size_t failed_parts = 0;
	ARRAY_FOR_EACH(part, comparison->parts)
		failed_parts += difference_fails(report, part);
	double limit = (double)report->limit / PERCENT;
	if (difference_fails(report, &comparison->whole))
		style_paragraph(report->style, "FAILED: the total grew by more than %g%%.", limit);
	if (failed_parts)
		style_paragraph(report->style, "FAILED: %zu of %zu parts grew by more than %g%%.",
				failed_parts, comparison->parts.count, limit);
}

static void print_for_people(const struct difference_report *report)
{
	const struct change_set *whole = &report->comparison->whole;
	print_verdict(report);
	style_blank_line(report->style);
	if (whole->changes.count)
		print_changes(report, whole, report->top);
	else
		style_paragraph(report->style, "No differences.");
	if (whole->changes.count > report->top)
		style_paragraph(report->style, "%zu smaller changes; --top=N shows more.",
				whole->changes.count - report->top);
	if (report->comparison->parts.count)
		print_parts(report);
}

void difference_print(const struct difference_report *report)
{
	if (report->style->format == OUTPUT_JSON)
		difference_print_json(report);
	else if (report->style->format == OUTPUT_CSV)
		difference_print_csv(report);
	else
		print_for_people(report);
	print_notes(report->style, "Old: ", report->comparison->graphs[OLD]->profile);
	print_notes(report->style, "New: ", report->comparison->graphs[NEW]->profile);
}
