// The benchmarks or named parts of a comparison, for people.
#include "report/difference.h"

#include <string.h>

// With these, the Markdown stays below the 65,536 characters of a comment on GitHub.
#define MOST_EXPLAINED_PARTS 5
#define CHANGES_PER_PART 5
#define FOLDED_CHARACTERS 30000
#define CHARACTERS_BESIDE_NAME 90

typedef ARRAY_OF(const struct change_set *) set_list;

static bool is_compared(const struct change_set *set)
{
	return set->is_in[OLD] && set->is_in[NEW];
}

static bool has_changes(const struct change_set *set)
{
	return is_compared(set) && set->changes.count;
}

static double relative_size(const struct change_set *set)
{
	uint64_t larger = MAX(set->totals[OLD], set->totals[NEW]);
	return (double)(larger - MIN(set->totals[OLD], set->totals[NEW])) / (double)MAX(larger, 1);
}

// Those that fail the gate come first, then those that changed, then those on one side only.
static int most_changed_first(const void *left, const void *right, void *report)
{
	const struct change_set *a = *(const struct change_set *const *)left;
	const struct change_set *b = *(const struct change_set *const *)right;
	int by_kind = ORDER(!!difference_failures(report, b), !!difference_failures(report, a))
			      ?: ORDER(has_changes(b), has_changes(a));
	return by_kind ?: ORDER(relative_size(b), relative_size(a)) ?: ORDER(a, b);
}

// "200 benchmarks: 3 grew, 196 are the same, 1 is new."
static void print_census(const struct difference_report *report, const set_list *parts)
{
	enum {
		GREW,
		SHRANK,
		SAME,
		ADDED,
		GONE,
		KINDS
	};
	static const char *const words[KINDS] = { "grew", "shrank", "unchanged", "new", "gone" };
	size_t counts[KINDS] = { 0 };
	ARRAY_FOR_EACH(part, *parts) {
		__int128 growth = difference((*part)->totals);
		if (!is_compared(*part))
			counts[(*part)->is_in[NEW] ? ADDED : GONE]++;
		else if (growth)
			counts[growth > 0 ? GREW : SHRANK]++;
		else
			counts[SAME]++;
	}
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);
	for (size_t kind = 0; kind < KINDS; kind++)
		if (counts[kind])
			fprintf(out, "%s%zu %s", ftell(out) ? ", " : "", counts[kind], words[kind]);
	CLEANUP(free_memory) char *list = text_stream_close(&stream);
	style_paragraph(report->style, "%zu %s%s: %s.", parts->count,
			comparison_part_word(report->comparison), parts->count == 1 ? "" : "s",
			list);
}

static void print_totals(const struct difference_report *report, const set_list *parts,
			 size_t first, size_t end)
{
	struct table table = { report->style };
	table_column(&table, "Change", COLUMN_NUMBER, 0);
	table_column(&table, "%", COLUMN_NUMBER, 0);
	table_column(&table, "Old", COLUMN_NUMBER, 1);
	table_column(&table, "New", COLUMN_NUMBER, 2);
	table_column(&table, "", COLUMN_NUMBER, 0);
	table_column(&table, report->comparison->is_suite ? "Benchmark" : "Part", COLUMN_TEXT, 0);
	for (size_t i = first; i < end; i++) {
		const struct change_set *part = parts->items[i];
		difference_add_totals(report, part, &table);
		table_text(&table, difference_failures(report, part) ? "FAILED" : "")->tint =
			TINT_RED;
		table_text(&table, part->label);
	}
	table_print(&table);
}

// A suite's other benchmarks go in a section that a reader can open. Returns where they end.
static size_t print_folded(const struct difference_report *report, const set_list *parts,
			   size_t first)
{
	size_t end = first;
	for (size_t used = 0; end < parts->count && used < FOLDED_CHARACTERS; end++)
		used += CHARACTERS_BESIDE_NAME +
			2 * MIN(strlen(parts->items[end]->label), report->style->width);
	fprintf(report->style->out, "<details><summary>%zu more</summary>\n\n", end - first);
	print_totals(report, parts, first, end);
	fputs("</details>\n\n", report->style->out);
	return end;
}

static void explain_largest(const struct difference_report *report, const set_list *parts)
{
	size_t explained = 0;
	ARRAY_FOR_EACH(part, *parts) {
		if (!has_changes(*part) || explained++ >= MOST_EXPLAINED_PARTS)
			continue;
		style_blank_line(report->style);
		style_heading(report->style, "In %s", (*part)->label);
		difference_print_changes(report, *part, MIN(report->top, CHANGES_PER_PART));
	}
}

void difference_print_parts(const struct difference_report *report)
{
	set_list parts = { 0 };
	ARRAY_FOR_EACH(part, report->comparison->parts)
		ARRAY_ADD(parts, part);
	if (!parts.count)
		return;
	qsort_r(parts.items, parts.count, sizeof(*parts.items), most_changed_first, (void *)report);
	style_blank_line(report->style);
	print_census(report, &parts);
	style_blank_line(report->style);
	size_t shown = MIN(parts.count, report->top);
	print_totals(report, &parts, 0, shown);
	if (shown < parts.count && report->comparison->is_suite &&
	    report->style->format == OUTPUT_MARKDOWN)
		shown = print_folded(report, &parts, shown);
	if (shown < parts.count)
		style_paragraph(report->style, "%zu more %ss; --top=N shows more.",
				parts.count - shown, comparison_part_word(report->comparison));
	explain_largest(report, &parts);
	free(parts.items);
}
