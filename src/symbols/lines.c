// libdw's own lookup needs .debug_aranges, which Clang leaves out, so the units are indexed here.
#include "symbols/lines.h"

#include "base/names.h"
#include "symbols/debug_info.h"
#include "symbols/inlined.h"
#include "symbols/result_pointer.h"

#include <dwarf.h>
#include <string.h>

#define NO_FILE UINT32_MAX

struct row {
	uint64_t address;
	uint32_t file; // NO_FILE from the end of a sequence.
	uint32_t number;
};

struct unit {
	Dwarf_Die die;
	bool is_read;
	ARRAY_OF(struct row) rows;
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

static uint32_t add_file(struct lines *lines, const char *directory, const char *name)
{
	// libdw has joined the two if the file is in the unit's own directory.
	size_t length = directory ? strlen(directory) : 0;
	if (name[0] == '/' || !length ||
	    (strncmp(name, directory, length) == 0 && name[length] == '/'))
		return names_add(&lines->files, name);
	CLEANUP(free_memory) char *path = format_text("%s/%s", directory, name);
	return names_add(&lines->files, path);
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
	Dwarf_Lines *table;
	Dwarf_Attribute attribute;
	size_t count;
	unit->is_read = true;
	if (lines->with_inlined)
		read_inlined(lines, unit);
	if (!dwarf_hasattr(&unit->die, DW_AT_stmt_list))
		return;
	if (dwarf_getsrclines(&unit->die, &table, &count) != 0) {
		debug_info_warn_of_damage(&lines->info, dwarf_errmsg(-1));
		return;
	}
	const char *directory =
		dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
	const char *last_name = NULL;
	uint32_t file = NO_FILE;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *line = dwarf_onesrcline(table, i);
		Dwarf_Addr address = 0;
		int number = 0;
		bool ends = false;
		dwarf_lineaddr(line, &address);
		dwarf_lineno(line, &number);
		dwarf_lineendsequence(line, &ends);
		const char *name = dwarf_linesrc(line, NULL, NULL);
		if (name != last_name)
			file = name ? add_file(lines, directory, name) : NO_FILE;
		last_name = name;
		// Of the rows at one address, the last describes the instruction.
		if (unit->rows.count && unit->rows.items[unit->rows.count - 1].address == address)
			unit->rows.count--;
		ARRAY_ADD(unit->rows, { address, ends ? NO_FILE : file, (uint32_t)number });
	}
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
	const struct row *rows = unit->rows.items;
	before = array_count_up_to(rows, unit->rows.count, sizeof(*rows), address);
	if (before < unit->rows.count)
		line.end = MIN(line.end, rows[before].address);
	if (before && rows[before - 1].file != NO_FILE) {
		line.file = names_text(&lines->files, rows[before - 1].file);
		line.number = rows[before - 1].number;
	}

	uint32_t call = inlined_find(&unit->inlining, address, &line.end);
	if (call != NOT_INLINED)
		line.inlined =
			names_text(&lines->inlined_names, unit->inlining.calls.items[call].name);
	return line;
}
