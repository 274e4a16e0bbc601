// The differences for programs to read.
#include "report/difference.h"

#include "base/json.h"
#include "report/document.h"

static const char *status_of(const bool is_in[SIDES])
{
	if (is_in[OLD] && is_in[NEW])
		return "changed";
	return is_in[NEW] ? "new" : "gone";
}

static const char *status_of_set(const struct change_set *set)
{
	return set->is_in[OLD] && set->is_in[NEW] && !set->changes.count ? "same"
									 : status_of(set->is_in);
}

static void put_change(FILE *out, const struct change *change, bool with_inclusive)
{
	const struct match *match = change->match;
	fputs("{\"name\": ", out);
	json_put_string(out, match->name);
	document_text(out, "object", match->object);
	document_text(out, "file", match->file);
	if (match->function)
		document_text(out, "function", match->function);
	document_text(out, "status", status_of(match->is_in));
	document_number(out, "old", change->self[OLD]);
	document_number(out, "new", change->self[NEW]);
	document_number(out, "old_calls", change->calls[OLD]);
	document_number(out, "new_calls", change->calls[NEW]);
	document_number(out, "from_calls", change->from_calls);
	document_number(out, "from_cost_per_call", change->from_cost_per_call);
	if (with_inclusive) {
		document_number(out, "old_inclusive", change->inclusive[OLD]);
		document_number(out, "new_inclusive", change->inclusive[NEW]);
	}
	fputc('}', out);
}

static void put_set(const struct difference_report *report, const struct change_set *set)
{
	FILE *out = report->style->out;
	document_number(out, "old", set->totals[OLD]);
	document_number(out, "new", set->totals[NEW]);
	if (report->verdict)
		fprintf(out, ", \"above_limit\": %s",
			difference_failures(report, set) & 1u << FAILED_GROWTH ? "true" : "false");
	fputs(", \"functions\": [", out);
	for (size_t i = 0; i < MIN(set->changes.count, report->top); i++) {
		fputs(document_separator(i == 0), out);
		put_change(out, &set->changes.items[i], !set->label);
	}
	fputc(']', out);
}

static void put_verdict(FILE *out, const struct verdict *verdict)
{
	static const char *const causes[] = { [FAILED_KILLED] = "killed",
					      [FAILED_EMPTY] = "empty",
					      [FAILED_MISSING] = "missing",
					      [FAILED_GROWTH] = "growth" };
	fprintf(out, ",\n \"passed\": %s, \"failures\": [",
		verdict->failures.count ? "false" : "true");
	ARRAY_FOR_EACH(failure, verdict->failures) {
		fprintf(out, "%s{\"cause\": \"%s\"",
			document_separator(failure == verdict->failures.items),
			causes[failure->cause]);
		if (failure->set->label)
			document_text(out, "part", failure->set->label);
		document_text(out, "reason", failure->reason);
		fputc('}', out);
	}
	fputc(']', out);
}

void difference_print_json(const struct difference_report *report)
{
	const struct comparison *comparison = report->comparison;
	const struct profile *profiles[] = { comparison->graphs[OLD]->profile,
					     comparison->graphs[NEW]->profile };
	FILE *out = report->style->out;
	fputs("{\"event\": ", out);
	json_put_string(out, profile_event_name(profiles[NEW], comparison->events[NEW]));
	put_set(report, &comparison->whole);
	fputs(",\n \"parts\": [", out);
	ARRAY_FOR_EACH(part, comparison->parts) {
		fprintf(out, "%s{\"name\": ", document_separator(part == comparison->parts.items));
		json_put_string(out, part->label);
		document_text(out, "status", status_of_set(part));
		put_set(report, part);
		fputc('}', out);
	}
	fputc(']', out);
	difference_put_callers(report);
	if (report->verdict)
		put_verdict(out, report->verdict);
	document_notes_after(out, &comparison->notes, profiles, SIDES);
	fputs("}\n", out);
}

// The gravest; or "".
static const char *reason_of_failure(const struct difference_report *report,
				     const struct change_set *set)
{
	if (difference_failures(report, set))
		ARRAY_FOR_EACH(failure, report->verdict->failures)
			if (failure->set == set)
				return failure->reason;
	return "";
}

static void print_benchmarks_as_csv(const struct difference_report *report)
{
	struct table table = { report->style };
	table_column(&table, "name", COLUMN_TEXT, 0);
	table_column(&table, "status", COLUMN_TEXT, 0);
	table_column(&table, "old", COLUMN_NUMBER, 0);
	table_column(&table, "new", COLUMN_NUMBER, 0);
	table_column(&table, "failure", COLUMN_TEXT, 0);
	ARRAY_FOR_EACH(benchmark, report->comparison->parts) {
		table_text(&table, benchmark->label);
		table_text(&table, status_of_set(benchmark));
		table_amount(&table, benchmark->totals[OLD], UNIT_COUNT);
		table_amount(&table, benchmark->totals[NEW], UNIT_COUNT);
		table_text(&table, reason_of_failure(report, benchmark));
	}
	table_print(&table);
}

// Growth shows in the numbers. A run that was cut short would look like a gain, so it gets a row.
static void add_failed_runs(const struct verdict *verdict, struct table *table)
{
	ARRAY_FOR_EACH(failure, verdict->failures) {
		if (failure->cause == FAILED_GROWTH)
			continue;
		const char *const texts[] = { failure->reason, "", "", "failed" };
		for (size_t i = 0; i < table->columns.count; i++)
			table_text(table, i < COUNT_OF(texts) ? texts[i] : "0");
	}
}

static void print_rows_as_csv(const struct difference_report *report)
{
	static const char *const texts[] = { "name", "object", "file", "status" };
	static const char *const numbers[] = { "old",		"new",
					       "old_calls",	"new_calls",
					       "from_calls",	"from_cost_per_call",
					       "old_inclusive", "new_inclusive" };
	struct table table = { report->style };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		table_column(&table, texts[i], COLUMN_TEXT, 0);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		table_column(&table, numbers[i], COLUMN_NUMBER, 0);
	const struct change_set *whole = &report->comparison->whole;
	for (size_t i = 0; i < MIN(whole->changes.count, report->top); i++) {
		const struct change *change = &whole->changes.items[i];
		table_text(&table, change->match->name);
		table_text(&table, change->match->object);
		table_text(&table, change->match->file);
		table_text(&table, status_of(change->match->is_in));
		const __int128 values[] = { change->self[OLD],	    change->self[NEW],
					    change->calls[OLD],	    change->calls[NEW],
					    change->from_calls,	    change->from_cost_per_call,
					    change->inclusive[OLD], change->inclusive[NEW] };
		for (size_t column = 0; column < COUNT_OF(values); column++)
			table_change(&table, values[column], UNIT_COUNT);
	}
	if (report->verdict)
		add_failed_runs(report->verdict, &table);
	table_print(&table);
}

void difference_print_csv(const struct difference_report *report)
{
	if (report->comparison->is_suite)
		print_benchmarks_as_csv(report);
	else
		print_rows_as_csv(report);
}
