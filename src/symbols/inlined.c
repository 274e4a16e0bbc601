#include "symbols/inlined.h"

#include <dwarf.h>

// Far beyond real programs; it only keeps a damaged file from exhausting the stack.
#define DEEPEST_ENTRY 2000

struct extent {
	uint64_t start, end;
	uint32_t name, depth;
};

struct walk {
	struct names *names;
	ARRAY_OF(struct extent) extents;
	bool is_damaged;
};

static const char *name_of(Dwarf_Die *die)
{
	static const unsigned kinds[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name };
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		Dwarf_Attribute attribute;
		const char *name =
			dwarf_formstring(dwarf_attr_integrate(die, kinds[i], &attribute));
		if (name)
			return name;
	}
	return NULL;
}

static void add_extents(struct walk *walk, Dwarf_Die *die, uint32_t depth)
{
	const char *name = name_of(die);
	Dwarf_Addr base, start, end;
	ptrdiff_t offset = 0;
	while (name && (offset = dwarf_ranges(die, offset, &base, &start, &end)) > 0)
		if (start < end)
			ARRAY_ADD(walk->extents,
				  { start, end, names_add(walk->names, name), depth });
	walk->is_damaged |= offset < 0 || !name;
}

// The linker puts dropped code at 0 or 1, where it would cover real code.
static bool was_dropped(Dwarf_Die *function)
{
	Dwarf_Addr start;
	return dwarf_lowpc(function, &start) == 0 && start <= 1;
}

static void visit_children(struct walk *walk, Dwarf_Die *parent, uint32_t depth)
{
	Dwarf_Die die;
	int status = depth < DEEPEST_ENTRY ? dwarf_child(parent, &die) : -1;
	for (; status == 0; status = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_inlined_subroutine)
			add_extents(walk, &die, depth);
		if (tag != DW_TAG_subprogram || !was_dropped(&die))
			visit_children(walk, &die, depth + 1);
	}
	walk->is_damaged |= status < 0;
}

static int outer_first(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;
	return ORDER(a->start, b->start) ?: ORDER(a->depth, b->depth);
}

static void add_row(inlined_rows *rows, uint64_t address, uint32_t name)
{
	if (rows->count && rows->items[rows->count - 1].address >= address)
		rows->items[rows->count - 1].name = name;
	else
		ARRAY_ADD(*rows, { address, name });
}

bool inlined_read(Dwarf_Die *unit, struct names *names, inlined_rows *out)
{
	struct walk walk = { names };
	visit_children(&walk, unit, 0);
	ARRAY_SORT(walk.extents, outer_first);
	ARRAY_ADD(walk.extents, { UINT64_MAX, UINT64_MAX, NOT_INLINED });

	// The extents that hold the address in hand, the innermost last.
	ARRAY_OF(struct extent) open = { 0 };
	ARRAY_FOR_EACH(extent, walk.extents) {
		while (open.count && open.items[open.count - 1].end <= extent->start) {
			uint64_t end = open.items[--open.count].end;
			add_row(out, end,
				open.count ? open.items[open.count - 1].name : NOT_INLINED);
		}
		add_row(out, extent->start, extent->name);
		ARRAY_ADD(open, *extent);
	}
	free(open.items);
	free(walk.extents.items);
	return !walk.is_damaged;
}
