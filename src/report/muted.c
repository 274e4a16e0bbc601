#include "report/muted.h"

#include "base/log.h"
#include "base/text.h"
#include "report/document.h"
#include "symbols/demangle.h"

#include <string.h>

#define GCC_OPTION "-finstrument-functions-exclude-function-list="
#define PLUGIN_OPTION "-fplugin-arg-instrument_attribute-exclude-function-pattern="

// The name without its parameters, its own template arguments and its result type.
static char *plain_name(const char *name)
{
	CLEANUP(free_memory) char *bare = demangle_drop_parameters(name) ?: format_text("%s", name);
	size_t end = strlen(bare), start;
	if (strstr(bare, "operator") || !end || bare[end - 1] != '>')
		return take(bare);
	for (int depth = 0; end > 0 && (depth += (bare[end - 1] == '>') - (bare[end - 1] == '<'),
					end--, depth > 0);)
		;
	start = end;
	for (int depth = 0; start > 0 && (depth > 0 || bare[start - 1] != ' '); start--)
		depth += !!strchr(">)", bare[start - 1]) - !!strchr("<(", bare[start - 1]);
	return copy_bytes(bare + start, end - start);
}

// GCC looks for a piece of the name, and spells template arguments in its own way.
static void print_for_gcc(FILE *out, const struct catalog *catalog, const char *name)
{
	CLEANUP(free_memory) char *plain = plain_name(name);
	const char *piece = plain, *operator= strstr(plain, "operator");
	for (const char *at = plain; *at && at != operator; at++)
		if (strchr(">)}", *at))
			piece = at + (*at != '>');
	if (strpbrk(piece, " ,") || text_matches("*::operator()", piece)) {
		log_warning("GCC's option cannot name %s alone", name);
		return;
	}
	ARRAY_FOR_EACH(other, catalog->functions) {
		if (other->muted || !other->address || !strstr(other->name, piece))
			continue;
		CLEANUP(free_memory) char *other_plain = plain_name(other->name);
		if (strstr(other_plain, piece)) {
			log_warning("%s is left out: GCC would take it to mean %s too", piece,
				    other->name);
			return;
		}
	}
	fprintf(out, GCC_OPTION "%s\n", piece);
}

// What a shell or the list would split at matches as any character.
static void print_for_plugin(FILE *out, const char *name)
{
	fputs(PLUGIN_OPTION, out);
	for (; *name; name++)
		fputc(strchr(" ,*[]", *name) || (unsigned char)*name < ' ' ? '?' : *name, out);
	fputc('\n', out);
}

static void add_row(struct table *table, const struct trace_function *function,
		    const struct durations *durations, bool is_first)
{
	uint64_t calls = durations ? durations->histogram.count : 0;
	uint64_t median =
		calls ? histogram_range(histogram_percentile_bucket(&durations->histogram, 50)).from
		      : 0;
	FILE *out = table->style->out;
	if (table->style->format == OUTPUT_JSON) {
		fprintf(out, "%s{\"muted_at\": %lu", document_separator(is_first), function->muted);
		document_number(out, "recorded_calls", calls);
		document_number(out, "median", median);
		document_text(out, "name", function->name);
		document_text(out, "file", function->file);
		fputc('}', out);
		return;
	}
	table_amount(table, function->muted, UNIT_TIME);
	table_amount(table, calls, UNIT_COUNT);
	table_amount(table, median, UNIT_TIME);
	table_text(table, function->name);
	table_text(table, function->file);
}

static struct error *print_table(const struct style *style, const struct timeline *timeline)
{
	static const char *const titles[][2] = { { "muted_at", "Muted at" },
						 { "recorded_calls", "Calls until then" },
						 { "median", "Median" },
						 { "name", "Function" },
						 { "file", "File" } };
	static const enum column_kind kinds[] = { COLUMN_NUMBER, COLUMN_NUMBER, COLUMN_NUMBER,
						  COLUMN_FUNCTION, COLUMN_PATH };
	const struct catalog *catalog = timeline_catalog(timeline);
	CLEANUP(summary_free) struct summary summary = { 0 };
	struct error *error = timeline_sum(timeline, ALL_TRACKS, WHOLE_TRACE, &summary);
	if (error)
		return error;
	struct table table = { style };
	bool is_json = style->format == OUTPUT_JSON;
	for (size_t i = 0; i < COUNT_OF(titles) && !is_json; i++)
		table_column(&table, titles[i][style_is_for_people(style)], kinds[i], 0);
	fputs(is_json ? "{\"muted\": [" : "", style->out);
	for (uint32_t i = 0, rows = 0; i < catalog->functions.count; i++)
		if (catalog->functions.items[i].muted)
			add_row(&table, &catalog->functions.items[i],
				summary_durations(&summary, i), rows++ == 0);
	if (is_json)
		fputs("]}\n", style->out);
	else
		table_print(&table);
	return NULL;
}

struct error *report_muted(const struct style *style, const struct timeline *timeline,
			   enum muted_form form)
{
	const struct catalog *catalog = timeline_catalog(timeline);
	bool has_muted = false;
	ARRAY_FOR_EACH(function, catalog->functions) {
		has_muted |= function->muted != 0;
		if (function->muted && form == MUTED_FOR_GCC)
			print_for_gcc(style->out, catalog, function->name);
		else if (function->muted && form == MUTED_FOR_PLUGIN)
			print_for_plugin(style->out, function->name);
	}
	if (!has_muted)
		log_note("no function was muted; that needs everycall trace --mute-hot");
	return form == MUTED_AS_TABLE ? print_table(style, timeline) : NULL;
}
