#include "symbols/units.h"

#include "symbols/line_program.h"

#include <dwarf.h>

static int by_start(const void *left, const void *right)
{
	const struct unit_span *a = left, *b = right;
	return ORDER(a->start, b->start) ?: ORDER(a->unit, b->unit);
}

// The span is of the unit that is added next.
static void add_span(void *context, uint64_t start, uint64_t end)
{
	struct units *units = context;
	if (!is_dropped_address(start) && start < end)
		ARRAY_ADD(units->spans, { start, end, units->all.count });
}

void units_read(struct debug_info *info, struct units *out)
{
	*out = (struct units){ 0 };
	Dwarf_Die die;
	for (Dwarf_CU *cursor = NULL; debug_info_next_unit(info, &cursor, &die);) {
		Dwarf_Addr base, start, end;
		ptrdiff_t offset = 0;
		while ((offset = dwarf_ranges(&die, offset, &base, &start, &end)) > 0)
			add_span(out, start, end);
		if (offset < 0 || dwarf_tag(&die) == DW_TAG_invalid)
			debug_info_warn_of_damage(info, "a unit's addresses cannot be read");
		ARRAY_ADD(out->all, { die });
	}
	ARRAY_SORT(out->spans, by_start);
}

bool units_read_from_line_tables(struct debug_info *info, struct units *out)
{
	*out = (struct units){ 0 };
	debug_info_open_lines(info);
	size_t size = info->line_tables ? info->line_tables->d_size : 0;
	struct line_header header;
	for (uint64_t offset = 0; offset < size; offset = header.next_offset) {
		if (!line_header_read_fields(info, offset, &header) || header.version < 5 ||
		    !line_program_visit_sequences(&header, add_span, out)) {
			units_free(out);
			return false;
		}
		ARRAY_ADD(out->all, { .line_table_offset = offset });
	}
	ARRAY_SORT(out->spans, by_start);
	return size;
}

void units_free(struct units *units)
{
	free(units->all.items);
	free(units->spans.items);
	*units = (struct units){ 0 };
}

const struct unit_span *units_find(const struct units *units, uint64_t address, uint64_t *end)
{
	const struct unit_span *spans = units->spans.items;
	size_t before = array_count_up_to(spans, units->spans.count, sizeof(*spans), address);
	*end = before < units->spans.count ? spans[before].start : UINT64_MAX;
	if (!before || address >= spans[before - 1].end)
		return NULL;
	*end = MIN(*end, spans[before - 1].end);
	return &spans[before - 1];
}
