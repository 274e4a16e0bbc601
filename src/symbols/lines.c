#include "symbols/lines.h"

#include "base/names.h"
#include "symbols/inlined.h"
#include "symbols/line_program.h"
#include "symbols/sections.h"
#include "symbols/units.h"

#include <stdatomic.h>

// What is known of one unit. It does not change after it is read.
struct table {
	atomic_bool is_read;
	line_rows rows;
	const char **files; // By the rows' numbers.
	struct inlined_calls inlining;
	struct source_call *calls; // For each of those.
};

struct lines {
	struct debug_info *info;
	bool with_inlined;
	struct units units;
	struct table *tables; // One for each unit.
	struct names files, inlined_names;
};

static bool has_packed_entries(const struct debug_info *info)
{
	GElf_Shdr header;
	return section_named(info->file->elf, ".debug_info", &header) &&
	       header.sh_flags & SHF_COMPRESSED;
}

struct lines *lines_open(struct debug_info *info, bool with_inlined)
{
	struct lines *lines = allocate(1, sizeof(*lines));
	*lines = (struct lines){ info, with_inlined };
	if (with_inlined || !has_packed_entries(info) ||
	    !units_read_from_line_tables(info, &lines->units))
		units_read(info, &lines->units);
	lines->tables = allocate(lines->units.all.count, sizeof(*lines->tables));
	return lines;
}

void lines_close(struct lines *lines)
{
	if (!lines)
		return;
	for (size_t i = 0; i < lines->units.all.count; i++) {
		free(lines->tables[i].rows.items);
		free(lines->tables[i].files);
		free(lines->tables[i].calls);
		inlined_free(&lines->tables[i].inlining);
	}
	free(lines->tables);
	units_free(&lines->units);
	names_free(&lines->files);
	names_free(&lines->inlined_names);
	free(lines);
}

// A unit lists many more files than it has code from, so each is named when it is first needed.
static const char *name_file(struct lines *lines, const struct line_header *header,
			     struct table *table, uint32_t file)
{
	if (file >= header->files.count)
		return NULL;
	if (!table->files[file]) {
		CLEANUP(free_memory) char *path = line_header_path(header, file);
		table->files[file] = names_text(&lines->files, names_add(&lines->files, path));
	}
	return table->files[file];
}

static void name_files(struct lines *lines, const struct line_header *header, struct table *table)
{
	table->files = allocate(header->files.count, sizeof(*table->files));
	ARRAY_FOR_EACH(row, table->rows)
		if (!name_file(lines, header, table, row->file))
			row->file = NO_LINE_FILE;
}

static void describe_calls(struct lines *lines, const struct line_header *header,
			   struct table *table)
{
	table->calls = allocate(table->inlining.calls.count, sizeof(*table->calls));
	struct source_call *next = table->calls;
	ARRAY_FOR_EACH(call, table->inlining.calls)
		*next++ = (struct source_call){
			.outer = call->caller == NOT_INLINED ? NULL : &table->calls[call->caller],
			.symbol = call->name,
			.file = name_file(lines, header, table, call->declared_file),
			.call_file = name_file(lines, header, table, call->file),
			.call_line = call->line,
		};
}

// Many rows differ from the one before only in their column or their discriminator.
static void join_rows_of_one_line(line_rows *rows)
{
	size_t kept = 0;
	ARRAY_FOR_EACH(row, *rows)
		if (!kept || row->file != rows->items[kept - 1].file ||
		    row->line != rows->items[kept - 1].line)
			rows->items[kept++] = *row;
	rows->count = kept;
}

static void read_inlined(struct lines *lines, struct unit *unit, struct table *table)
{
	Dwarf_Die entries;
	if (debug_info_entries(lines->info, &unit->die, &entries) &&
	    !inlined_read(&entries, &lines->inlined_names, &table->inlining))
		debug_info_warn_of_damage(lines->info, "an inlined function cannot be read");
}

void lines_read(struct lines *lines, uint64_t address)
{
	uint64_t end;
	const struct unit_span *span = units_find(&lines->units, address, &end);
	if (!span || lines->tables[span->unit].is_read)
		return;
	struct unit *unit = &lines->units.all.items[span->unit];
	struct table *table = &lines->tables[span->unit];
	if (lines->with_inlined)
		read_inlined(lines, unit, table);
	CLEANUP(line_header_free) struct line_header header = { 0 };
	line_program_read(lines->info, unit, &header, &table->rows);
	join_rows_of_one_line(&table->rows);
	name_files(lines, &header, table);
	describe_calls(lines, &header, table);
	table->is_read = true;
}

bool lines_find(const struct lines *lines, uint64_t address, struct source_line *out)
{
	*out = (struct source_line){ address };
	const struct unit_span *span = units_find(&lines->units, address, &out->end);
	if (!span)
		return true;
	const struct table *table = &lines->tables[span->unit];
	if (!table->is_read)
		return false;
	struct line_row row = line_rows_find(&table->rows, address, &out->end);
	if (row.file != NO_LINE_FILE) {
		out->file = table->files[row.file];
		out->number = row.line;
	}
	uint32_t call = inlined_find(&table->inlining, address, &out->end);
	if (call != NOT_INLINED)
		out->inlined = &table->calls[call];
	return true;
}
