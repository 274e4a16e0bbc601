// libdw's own lookup needs .debug_aranges, which Clang leaves out, so the units are indexed here.
#include "symbols/lines.h"

#include "base/names.h"
#include "symbols/debug_info.h"
#include "symbols/inlined.h"
#include "symbols/line_program.h"
#include "symbols/result_pointer.h"

#include <dwarf.h>

struct unit {
	Dwarf_Die die;
	bool is_read;
	line_rows rows; // Their files are numbers in the names of all units' files.
	struct inlining inlining;
};

struct span {
	uint64_t start, end;
	size_t unit;
};

struct lines {
	struct debug_info info;
	bool with_inlined;
	ARRAY_OF(struct unit) units;
	ARRAY_OF(struct span) spans;
	struct names files, inlined_names;
};

static int by_start(const void *a, const void *b)
{
	return ORDER(((const struct span *)a)->start, ((const struct span *)b)->start);
}

static void index_units(struct lines *lines)
{
	Dwarf_Die die;
	for (Dwarf_CU *cursor = NULL; debug_info_next_unit(&lines->info, &cursor, &die);) {
		Dwarf_Addr base, start, end;
		ptrdiff_t offset = 0;
		while ((offset = dwarf_ranges(&die, offset, &base, &start, &end)) > 0)
			if (!is_dropped_address(start) && start < end)
				ARRAY_ADD(lines->spans, { start, end, lines->units.count });
		if (offset < 0 || dwarf_tag(&die) == DW_TAG_invalid)
			debug_info_warn_of_damage(&lines->info,
						  "a unit's addresses cannot be read");
		ARRAY_ADD(lines->units, { .die = die });
	}
	ARRAY_SORT(lines->spans, by_start);
}

struct lines *lines_open(Elf *elf, int fd, const char *path, bool with_inlined)
{
	if (!debug_info_exists(elf))
		return NULL;
	struct lines *lines = allocate(1, sizeof(*lines));
	lines->with_inlined = with_inlined;
	debug_info_open(elf, fd, path, &lines->info);
	index_units(lines);
	return lines;
}

void lines_close(struct lines *lines)
{
	if (!lines)
		return;
	ARRAY_FOR_EACH(unit, lines->units) {
		free(unit->rows.items);
		inlined_free(&unit->inlining);
	}
	free(lines->units.items);
	free(lines->spans.items);
	names_free(&lines->files);
	names_free(&lines->inlined_names);
	debug_info_close(&lines->info);
	free(lines);
}

// A unit lists many more files than it has code from.
static void name_files(struct lines *lines, const struct line_header *header, line_rows *rows)
{
	CLEANUP(free_memory) uint32_t *numbers = allocate(header->files.count, sizeof(*numbers));
	ARRAY_FOR_EACH(row, *rows) {
		if (row->file >= header->files.count) {
			row->file = NO_LINE_FILE;
			continue;
		}
		// Each is one too high, so that 0 is for a file that has no name yet.
		if (!numbers[row->file]) {
			CLEANUP(free_memory) char *path = line_header_path(header, row->file);
			numbers[row->file] = names_add(&lines->files, path) + 1;
		}
		row->file = numbers[row->file] - 1;
	}
}

static void read_inlined(struct lines *lines, struct unit *unit)
{
	Dwarf_Die entries;
	if (debug_info_entries(&lines->info, &unit->die, &entries) &&
	    !inlined_read(&entries, &lines->inlined_names, &unit->inlining))
		debug_info_warn_of_damage(&lines->info, "an inlined function cannot be read");
}

static void read_unit(struct lines *lines, struct unit *unit)
{
	unit->is_read = true;
	if (lines->with_inlined)
		read_inlined(lines, unit);
	CLEANUP(line_header_free) struct line_header header = { 0 };
	line_program_read(&lines->info, &unit->die, &header, &unit->rows);
	name_files(lines, &header, &unit->rows);
}

// The last unit that starts at or below the address, or NULL.
static struct unit *unit_before(const struct lines *lines, uint64_t address)
{
	const struct span *spans = lines->spans.items;
	size_t before = array_count_up_to(spans, lines->spans.count, sizeof(*spans), address);
	return before ? &lines->units.items[spans[before - 1].unit] : NULL;
}

bool lines_must_read(const struct lines *lines, uint64_t address)
{
	const struct unit *unit = unit_before(lines, address);
	return unit && !unit->is_read;
}

bool lines_has_result_pointer(struct lines *lines, uint64_t address)
{
	struct unit *unit = unit_before(lines, address);
	Dwarf_Die entries;
	return unit && debug_info_entries(&lines->info, &unit->die, &entries) &&
	       result_pointer_comes_first(&entries, address);
}

struct source_line lines_find(struct lines *lines, uint64_t address)
{
	const struct span *spans = lines->spans.items;
	size_t before = array_count_up_to(spans, lines->spans.count, sizeof(*spans), address);
	struct source_line line = { address, before < lines->spans.count ? spans[before].start
									 : UINT64_MAX };
	if (!before || address >= spans[before - 1].end)
		return line;

	struct unit *unit = &lines->units.items[spans[before - 1].unit];
	if (!unit->is_read)
		read_unit(lines, unit);
	line.end = spans[before - 1].end;
	struct line_row row = line_rows_find(&unit->rows, address, &line.end);
	if (row.file != NO_LINE_FILE) {
		line.file = names_text(&lines->files, row.file);
		line.number = row.line;
	}

	uint32_t call = inlined_find(&unit->inlining, address, &line.end);
	if (call != NOT_INLINED)
		line.inlined =
			names_text(&lines->inlined_names, unit->inlining.calls.items[call].name);
	return line;
}
