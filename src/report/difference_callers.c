// Under which callers the functions changed.
#include "report/difference.h"

#include "base/json.h"
#include "base/text.h"
#include "profile/changed_callers.h"
#include "profile/name_match.h"
#include "report/document.h"

#define USUAL_FUNCTIONS 3
#define MOST_FUNCTIONS 20
#define INDENT 2

// A smaller share of the largest change is not explained unasked.
#define NOTABLE_SHARE 10

typedef ARRAY_OF(const struct change *) change_list;

static change_list choose_by_pattern(const struct change_set *whole, const char *text)
{
	change_list chosen = { 0 };
	struct pattern pattern = { text };
	ARRAY_FOR_EACH(change, whole->changes)
		if (name_try(&pattern, change->match->name, change->match->object))
			ARRAY_ADD(chosen, change);
	// Cost may have moved from one caller to another.
	ARRAY_FOR_EACH(change, whole->unchanged)
		if (name_try(&pattern, change->match->name, change->match->object))
			ARRAY_ADD(chosen, change);
	pattern_finish(&pattern, "--callers");
	chosen.count = MIN(chosen.count, MOST_FUNCTIONS);
	return chosen;
}

static change_list choose(const struct difference_report *report)
{
	const struct comparison *comparison = report->comparison;
	const struct change_set *whole = &comparison->whole;
	if (report->callers)
		return choose_by_pattern(whole, report->callers);
	change_list chosen = { 0 };
	for (size_t i = 0; i < MIN(whole->changes.count, MIN(report->top, USUAL_FUNCTIONS)); i++)
		if (size_of_change(change_values(&whole->changes.items[i], comparison->ranking)) >=
		    size_of_change(change_values(whole->changes.items, comparison->ranking)) /
			    NOTABLE_SHARE)
			ARRAY_ADD(chosen, &whole->changes.items[i]);
	return chosen;
}

static void add_row(const struct difference_report *report, const struct changed_caller *row,
		    unsigned indent, struct table *table)
{
	const struct comparison *comparison = report->comparison;
	enum unit unit = comparison->ranking == RANK_CALLS ? UNIT_COUNT : difference_unit(report);
	difference_add_change(table, difference(row->values), unit);
	table_amount(table, row->values[OLD], unit);
	table_amount(table, row->values[NEW], unit);
	if (comparison->graphs[NEW]->has_calls)
		difference_add_calls(table, row->calls);
	struct cell *name = table_text(table, row->match->name);
	name->indent = indent;
	name->tint = indent ? TINT_NONE : TINT_BOLD;
}

void difference_print_callers(const struct difference_report *report)
{
	const struct comparison *comparison = report->comparison;
	if (!changed_callers_are_known(comparison))
		return;
	struct table table = { report->style };
	change_list chosen = choose(report);
	ARRAY_FOR_EACH(change, chosen) {
		changed_caller_list callers = changed_callers_find(comparison, (*change)->match);
		const uint64_t *values = change_values(*change, comparison->ranking);
		struct changed_caller top = { (*change)->match,
					      0,
					      { values[OLD], values[NEW] },
					      { (*change)->calls[OLD], (*change)->calls[NEW] } };
		if (callers.count || report->callers)
			add_row(report, &top, 0, &table);
		ARRAY_FOR_EACH(caller, callers)
			add_row(report, caller, INDENT * (caller->depth + 1), &table);
		free(callers.items);
	}
	free(chosen.items);
	if (!table.cells.count)
		return;
	table_column(&table, "Change", COLUMN_NUMBER, 0);
	table_column(&table, "Old", COLUMN_NUMBER, 2);
	table_column(&table, "New", COLUMN_NUMBER, 3);
	if (comparison->graphs[NEW]->has_calls)
		table_column(&table, "Calls", COLUMN_NUMBER, 1);
	table_column(&table, "Function, and under which callers", COLUMN_FUNCTION, 0);
	style_blank_line(report->style);
	table_print(&table);
}

static void put_name(FILE *out, const struct match *match, bool is_first)
{
	fprintf(out, "%s{\"name\": ", document_separator(is_first));
	json_put_string(out, match->name);
	document_text(out, "object", match->object);
}

void difference_put_callers(const struct difference_report *report)
{
	if (!changed_callers_are_known(report->comparison))
		return;
	FILE *out = report->style->out;
	fputs(",\n \"under_callers\": [", out);
	change_list chosen = choose(report);
	ARRAY_FOR_EACH(change, chosen) {
		put_name(out, (*change)->match, change == chosen.items);
		fputs(", \"callers\": [", out);
		changed_caller_list callers =
			changed_callers_find(report->comparison, (*change)->match);
		ARRAY_FOR_EACH(caller, callers) {
			put_name(out, caller->match, caller == callers.items);
			document_number(out, "depth", caller->depth);
			document_number(out, "old", caller->values[OLD]);
			document_number(out, "new", caller->values[NEW]);
			document_number(out, "old_calls", caller->calls[OLD]);
			document_number(out, "new_calls", caller->calls[NEW]);
			fputc('}', out);
		}
		free(callers.items);
		fputs("]}", out);
	}
	free(chosen.items);
	fputc(']', out);
}
