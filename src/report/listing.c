#include "report/listing.h"

#include "base/text.h"
#include "report/disassembly.h"

#include <inttypes.h>
#include <string.h>

#define CONTEXT_LINES 3
#define CALL_INDENT 4

struct listing {
	const struct report *report;
	const struct row *row;
	struct table table;
};

static struct listing begin_listing(const struct report *report, uint32_t row, const char *position,
				    const char *subject)
{
	struct listing listing = { report, &report->graph->rows.items[row], { report->style } };
	table_column(&listing.table, "Self", COLUMN_NUMBER, 0);
	table_column(&listing.table, "%", COLUMN_NUMBER, 1);
	table_column(&listing.table, "", COLUMN_BAR, 2);
	table_column(&listing.table, position, COLUMN_NUMBER, 0);
	table_column(&listing.table, subject, COLUMN_TEXT, 0);
	return listing;
}

static void add_cost(struct listing *listing, uint64_t cost)
{
	if (cost) {
		report_add_cost(listing->report, &listing->table, cost);
	} else {
		table_text(&listing->table, "");
		table_text(&listing->table, "");
	}
	table_bar(&listing->table, cost, listing->row->self[listing->report->event]);
}

// Returns its last cell.
static struct cell *add_remark(struct listing *listing, const char *position, const char *text)
{
	add_cost(listing, 0);
	table_text(&listing->table, position);
	struct cell *cell = table_text(&listing->table, text);
	cell->tint = TINT_FAINT;
	return cell;
}

static void add_call(struct listing *listing, const struct site *site)
{
	const struct report *report = listing->report;
	const struct graph *graph = report->graph;
	char cost[AMOUNT_SIZE], count[GROUPED_SIZE];
	CLEANUP(free_memory)
	char *calls = site->count ? format_text(" in %s call%s", text_grouped(site->count, count),
						site->count == 1 ? "" : "s")
				  : NULL;
	const char *how = site_calls_inlined(graph, site) ? " inlined" : calls;
	CLEANUP(free_memory)
	char *text = format_text(
		"-> %s (%.1f%%)%s: %s",
		amount_format(site->cost, event_unit(graph->profile, report->event), cost),
		percent_of(site->cost, graph->totals[report->event]), how ?: "",
		site_callee_name(graph, site));
	add_remark(listing, "", text)->indent = CALL_INDENT;
}

// Sums the own costs that begin at *site and share its line and address, and moves past them.
static uint64_t take_own_cost(const struct site **site, const struct site *end)
{
	const struct location *first = &(*site)->location;
	uint64_t cost = 0;
	for (; *site < end && (*site)->callee == NO_ROW &&
	       (*site)->location.address == first->address && (*site)->location.line == first->line;
	     ++*site)
		cost += (*site)->cost;
	return cost;
}

static void take_calls(struct listing *listing, const struct location *location,
		       const struct site **site, const struct site *end)
{
	for (; *site < end && (*site)->callee != NO_ROW &&
	       (*site)->location.address == location->address &&
	       (*site)->location.line == location->line;
	     ++*site)
		add_call(listing, *site);
}

static void add_source_line(struct listing *listing, const struct source *source, uint64_t line,
			    uint64_t cost)
{
	CLEANUP(free_memory) char *text = source_line(source, line);
	add_cost(listing, cost);
	table_cell(&listing->table, line ? "%" PRIu64 : "?", line)->tint = TINT_FAINT;
	table_text(&listing->table, text);
}

// Adds the lines without cost from `from` to before `to`.
static void add_context(struct listing *listing, const struct source *source, uint64_t from,
			uint64_t to)
{
	for (uint64_t line = from; line < MIN(to, source->lines.count + 1); line++)
		add_source_line(listing, source, line, 0);
}

static void add_lines(struct listing *listing, const struct source *source, const struct site *site,
		      const struct site *end)
{
	uint64_t last = 0;
	while (site < end) {
		const struct location *location = &site->location;
		uint64_t line = location->line, from = line - MIN(line, CONTEXT_LINES);
		if (last && from > last + CONTEXT_LINES + 2 && source->lines.count) {
			add_context(listing, source, last + 1, last + 1 + CONTEXT_LINES);
			add_remark(listing, "...", "");
		} else if (last) {
			from = last + 1;
		}
		add_context(listing, source, MAX(from, 1), line);
		add_source_line(listing, source, line, take_own_cost(&site, end));
		take_calls(listing, location, &site, end);
		last = line;
	}
	if (last)
		add_context(listing, source, last + 1, last + 1 + CONTEXT_LINES);
}

static void describe_file(const struct style *style, const char *kind, const char *path,
			  enum file_state state)
{
	style_blank_line(style);
	if (strcmp(path, UNKNOWN_NAME) == 0)
		style_paragraph(style, "The %s is missing: the profile does not name it.", kind);
	else if (state == FILE_MISSING)
		style_paragraph(style, "%s: the %s is missing.", path, kind);
	else if (state == FILE_NEWER)
		style_paragraph(style,
				"%s: the %s is newer than the profile, and may not match it.", path,
				kind);
	else
		style_paragraph(style, "%s", path);
}

static void print_file(const struct report *report, uint32_t row, const struct site *first,
		       const struct site *end, const text_list *directories)
{
	const struct profile *profile = report->graph->profile;
	const char *path = profile_text(profile, first->location.file);
	CLEANUP(source_close)
	struct source source = source_open(path, directories, profile->written);
	describe_file(report->style, "source", path, source.state);
	if (source.state == FILE_FOUND && end[-1].location.line > source.lines.count)
		style_paragraph(report->style, "It is shorter than the file that was profiled.");
	struct listing listing =
		begin_listing(report, row, "Line", source.lines.count ? "Source" : "");
	add_lines(&listing, &source, first, end);
	table_print(&listing.table);
}

void listing_of_source(const struct report *report, uint32_t row, const site_list *sites,
		       const text_list *directories)
{
	const struct graph *graph = report->graph;
	for (int is_own = 1; is_own >= 0; is_own--) {
		for (size_t first = 0, end = 0; first < sites->count; first = end) {
			uint32_t file = sites->items[first].location.file;
			while (end < sites->count && sites->items[end].location.file == file)
				end++;
			if ((profile_text(graph->profile, file) == graph->rows.items[row].file) ==
			    is_own)
				print_file(report, row, sites->items + first, sites->items + end,
					   directories);
		}
	}
}

static void add_source_mark(struct listing *listing, const struct location *location)
{
	const struct profile *profile = listing->report->graph->profile;
	CLEANUP(free_memory)
	char *text = format_text("%s:%u%s%s", text_base_name(profile_text(profile, location->file)),
				 location->line, location->inlined ? ", in " : "",
				 location->inlined ? profile_text(profile, location->inlined) : "");
	add_remark(listing, "", text);
}

void listing_of_instructions(const struct report *report, uint32_t row, const site_list *sites)
{
	const char *path = report->graph->rows.items[row].object;
	CLEANUP(disassembly_close)
	struct disassembly code = disassembly_open(path, report->graph->profile->written);
	describe_file(report->style, "object", path, code.state);
	struct listing listing = begin_listing(report, row, "Address", "Instruction");
	struct location last = { 0 };
	uint64_t next_address = 0;
	for (const struct site *site = sites->items; site != sites->items + sites->count;) {
		const struct site *end = sites->items + sites->count;
		const struct location *location = &site->location;
		if (next_address && location->address > next_address)
			add_remark(&listing, "...", "");
		if (location->line && (location->line != last.line || location->file != last.file))
			add_source_mark(&listing, location);
		struct instruction_text instruction;
		bool is_known = disassembly_at(&code, location->address, &instruction);
		add_cost(&listing, take_own_cost(&site, end));
		table_cell(&listing.table, "%" PRIx64, location->address);
		table_text(&listing.table, is_known ? instruction.text : "?")->indent = 2;
		take_calls(&listing, location, &site, end);
		next_address = is_known ? location->address + instruction.length : 0;
		last = *location;
	}
	table_print(&listing.table);
}
