// All functions are listed at once. Their inlined calls and lines are read when they are needed.
#include "symbols/subprograms.h"

#include "base/text.h"
#include "symbols/debug_info.h"
#include "symbols/inlined.h"
#include "symbols/line_program.h"

#include <dwarf.h>
#include <string.h>

struct unit_lines {
	struct unit unit;
	bool is_read;
	line_rows lines;
};

struct definition {
	Dwarf_Die die;
	uint32_t unit, declared_line;
	bool is_read;
	struct inlined_calls inlining;
};

struct range {
	struct subprogram_range shown;
	uint32_t definition;
};

struct subprograms {
	struct debug_info *info;
	struct names functions, inlined_names;
	unsigned gcc_release;
	ARRAY_OF(struct unit_lines) units;
	ARRAY_OF(struct definition) definitions;
	ARRAY_OF(struct range) ranges;
};

static void add_definition(struct subprograms *self, Dwarf_Die *die)
{
	size_t ranges_before = self->ranges.count;
	Dwarf_Addr base, start, end;
	ptrdiff_t offset = 0;
	while ((offset = dwarf_ranges(die, offset, &base, &start, &end)) > 0) {
		const char *name = debug_info_symbol(die);
		if (!name || is_dropped_address(start) || start >= end)
			continue;
		uint32_t function = names_add(&self->functions, name);
		ARRAY_ADD(self->ranges,
			  { { start, end, names_text(&self->functions, function), function },
			    self->definitions.count });
	}
	if (offset < 0)
		debug_info_warn_of_damage(self->info, "a function's addresses cannot be read");
	if (self->ranges.count > ranges_before)
		ARRAY_ADD(self->definitions, { *die, self->units.count - 1 });
}

static void find_definitions(struct subprograms *self, Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die die;
	int status = depth < DEEPEST_ENTRY ? dwarf_child(parent, &die) : -1;
	for (; status == 0; status = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_subprogram)
			add_definition(self, &die);
		// Most entries are under inlined calls, where no function is defined.
		if (tag != DW_TAG_inlined_subroutine)
			find_definitions(self, &die, depth + 1);
	}
	if (status < 0)
		debug_info_warn_of_damage(self->info, "a unit's entries cannot be read");
}

// A search finds the last of those with one start.
static int by_start_then_latest(const void *left, const void *right)
{
	const struct range *a = left, *b = right;
	return ORDER(a->shown.start, b->shown.start) ?: ORDER(b->definition, a->definition);
}

static void mark_sole_ranges(struct subprograms *self)
{
	CLEANUP(free_memory) size_t *counts = allocate(self->functions.all.count, sizeof(*counts));
	ARRAY_FOR_EACH(range, self->ranges)
		counts[range->shown.function]++;
	ARRAY_FOR_EACH(range, self->ranges)
		range->shown.is_sole = counts[range->shown.function] == 1;
}

// GCC writes "GNU C17 12.2.0 -O2" and the like, and its assembler "GNU AS 2.40".
static void note_producer(struct subprograms *self, Dwarf_Die *entries)
{
	Dwarf_Attribute attribute;
	const char *producer = dwarf_formstring(dwarf_attr(entries, DW_AT_producer, &attribute));
	const char *language = producer ? text_after(producer, "GNU ") : NULL;
	const char *version =
		language && !text_after(language, "AS ") ? strchr(language, ' ') : NULL;
	if (version)
		self->gcc_release = MAX(self->gcc_release, strtoul(version, NULL, 10));
}

struct subprograms *subprograms_open(struct debug_info *info)
{
	struct subprograms *self = allocate(1, sizeof(*self));
	self->info = info;
	Dwarf_Die unit, entries;
	for (Dwarf_CU *cursor = NULL; debug_info_next_unit(self->info, &cursor, &unit);) {
		ARRAY_ADD(self->units, { { unit } });
		if (!debug_info_entries(self->info, &unit, &entries))
			continue;
		note_producer(self, &entries);
		find_definitions(self, &entries, 0);
	}
	ARRAY_SORT(self->ranges, by_start_then_latest);
	mark_sole_ranges(self);
	return self;
}

void subprograms_close(struct subprograms *self)
{
	if (!self)
		return;
	ARRAY_FOR_EACH(unit, self->units)
		free(unit->lines.items);
	ARRAY_FOR_EACH(definition, self->definitions)
		inlined_free(&definition->inlining);
	free(self->units.items);
	free(self->definitions.items);
	free(self->ranges.items);
	names_free(&self->functions);
	names_free(&self->inlined_names);
	free(self);
}

unsigned subprograms_gcc_release(const struct subprograms *self)
{
	return self->gcc_release;
}

size_t subprograms_range_count(const struct subprograms *self)
{
	return self->ranges.count;
}

const struct subprogram_range *subprograms_range(const struct subprograms *self, size_t index)
{
	return &self->ranges.items[index].shown;
}

// Sets *end to where the answer may change.
static const struct range *find_range(const struct subprograms *self, uint64_t address,
				      uint64_t *end)
{
	const struct range *ranges = self->ranges.items;
	size_t before = array_count_up_to(ranges, self->ranges.count, sizeof(*ranges), address);
	*end = before < self->ranges.count ? ranges[before].shown.start : UINT64_MAX;
	if (!before || address >= ranges[before - 1].shown.end)
		return NULL;
	*end = MIN(*end, ranges[before - 1].shown.end);
	return &ranges[before - 1];
}

const struct subprogram_range *subprograms_find(const struct subprograms *self, uint64_t address)
{
	uint64_t end;
	const struct range *range = find_range(self, address, &end);
	return range ? &range->shown : NULL;
}

static void read_lines(struct subprograms *self, struct unit_lines *unit)
{
	CLEANUP(line_header_free) struct line_header header = { 0 };
	unit->is_read = true;
	line_program_read(self->info, &unit->unit, &header, &unit->lines);
}

static const struct definition *read_definition(struct subprograms *self, const struct range *range)
{
	struct definition *definition = &self->definitions.items[range->definition];
	if (definition->is_read)
		return definition;
	definition->is_read = true;
	definition->declared_line = debug_info_number(&definition->die, DW_AT_decl_line);
	if (!inlined_read(&definition->die, &self->inlined_names, &definition->inlining))
		debug_info_warn_of_damage(self->info, "an inlined function cannot be read");
	struct unit_lines *unit = &self->units.items[definition->unit];
	if (!unit->is_read)
		read_lines(self, unit);
	return definition;
}

void subprograms_prepare(struct subprograms *self, uint64_t address)
{
	uint64_t end;
	const struct range *range = find_range(self, address, &end);
	if (range)
		read_definition(self, range);
}

static void reverse(source_frames *frames)
{
	for (size_t low = 0, high = frames->count - 1; low < high; low++, high--) {
		struct source_frame frame = frames->items[low];
		frames->items[low] = frames->items[high];
		frames->items[high] = frame;
	}
}

uint64_t subprograms_frames(struct subprograms *self, uint64_t address, source_frames *frames)
{
	uint64_t end;
	const struct range *range = find_range(self, address, &end);
	frames->count = 0;
	if (!range)
		return end;
	const struct definition *definition = read_definition(self, range);

	struct line_row row =
		line_rows_find(&self->units.items[definition->unit].lines, address, &end);
	for (uint32_t index = inlined_find(&definition->inlining, address, &end);
	     index != NOT_INLINED;) {
		const struct inlined_call *call = &definition->inlining.calls.items[index];
		ARRAY_ADD(*frames,
			  { call->name, call->declared_line, row.line, row.discriminator });
		row = (struct line_row){ .line = call->line, .discriminator = call->discriminator };
		index = call->caller;
	}
	ARRAY_ADD(*frames,
		  { range->shown.name, definition->declared_line, row.line, row.discriminator });
	reverse(frames);
	return end;
}
