// The differences for programs to read.
#include "report/difference.h"

#include "base/json.h"
#include "report/document.h"

static const char *status_of(const bool is_in[SIDES])
{
	return !is_in[OLD] ? "new" : !is_in[NEW] ? "gone" : "changed";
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
	if (report->has_gate)
		fprintf(out, ", \"above_limit\": %s",
			difference_fails(report, set) ? "true" : "false");
	fputs(", \"functions\": [", out);
	for (size_t i = 0; i < MIN(set->changes.count, report->top); i++) {
		fputs(document_separator(i == 0), out);
		put_change(out, &set->changes.items[i], !set->label);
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
		bool is_same = part->is_in[OLD] && part->is_in[NEW] && !part->changes.count;
		document_text(out, "status", is_same ? "same" : status_of(part->is_in));
		put_set(report, part);
		fputc('}', out);
	}
	fputc(']', out);
	document_notes(out, profiles, SIDES);
	fputs("}\n", out);
}

void difference_print_csv(const struct difference_report *report)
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
			table_change(&table, values[column], false);
	}
	table_print(&table);
}
