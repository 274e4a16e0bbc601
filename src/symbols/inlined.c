#include "symbols/inlined.h"

#include "symbols/debug_info.h"

#include <dwarf.h>

// DW_AT_GNU_discriminator, which libdw's header lacks.
#define CALL_DISCRIMINATOR 0x2136

struct extent {
	uint64_t start, end;
	uint32_t call;
};

struct walk {
	struct names *names;
	struct inlined_calls *inlining;
	ARRAY_OF(struct extent) extents;
	bool is_damaged;
};

// A number from another unit's entry would be one of that unit's line table.
static uint32_t file_number(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Word number;
	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &number) == 0 &&
			       found.cu == die->cu
		       ? MIN(number, UINT32_MAX)
		       : UINT32_MAX;
}

// Returns the new call, or the caller if it cannot be read.
static uint32_t add_call(struct walk *walk, Dwarf_Die *die, uint32_t caller)
{
	const char *name = debug_info_symbol(die);
	if (!name) {
		// GCC leaves out the origin of some calls that it has made up itself.
		walk->is_damaged |= dwarf_hasattr(die, DW_AT_abstract_origin);
		return caller;
	}
	uint32_t call = walk->inlining->calls.count;
	ARRAY_ADD(walk->inlining->calls,
		  { names_text(walk->names, names_add(walk->names, name)), caller,
		    debug_info_number(die, DW_AT_decl_line),
		    debug_info_number(die, DW_AT_call_line),
		    debug_info_number(die, CALL_DISCRIMINATOR), file_number(die, DW_AT_decl_file),
		    file_number(die, DW_AT_call_file) });
	Dwarf_Addr base, start, end;
	ptrdiff_t offset = 0;
	while ((offset = dwarf_ranges(die, offset, &base, &start, &end)) > 0)
		if (start < end)
			ARRAY_ADD(walk->extents, { start, end, call });
	walk->is_damaged |= offset < 0;
	return call;
}

static bool was_dropped(Dwarf_Die *function)
{
	Dwarf_Addr start;
	return dwarf_lowpc(function, &start) == 0 && is_dropped_address(start);
}

static void visit_children(struct walk *walk, Dwarf_Die *parent, uint32_t caller, unsigned depth)
{
	Dwarf_Die die;
	int status = depth < DEEPEST_ENTRY ? dwarf_child(parent, &die) : -1;
	for (; status == 0; status = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_inlined_subroutine)
			visit_children(walk, &die, add_call(walk, &die, caller), depth + 1);
		else if (tag != DW_TAG_subprogram)
			visit_children(walk, &die, caller, depth + 1);
		else if (!was_dropped(&die))
			visit_children(walk, &die, NOT_INLINED, depth + 1);
	}
	walk->is_damaged |= status < 0;
}

// A call has a higher number than those that hold it.
static int outer_first(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;
	return ORDER(a->start, b->start) ?: ORDER(a->call, b->call);
}

static void add_row(struct inlined_calls *inlining, uint64_t address, uint32_t call)
{
	size_t count = inlining->rows.count;
	if (count && inlining->rows.items[count - 1].address >= address)
		inlining->rows.items[count - 1].call = call;
	else
		ARRAY_ADD(inlining->rows, { address, call });
}

bool inlined_read(Dwarf_Die *root, struct names *names, struct inlined_calls *out)
{
	struct walk walk = { names, out };
	visit_children(&walk, root, NOT_INLINED, 0);
	ARRAY_SORT(walk.extents, outer_first);
	ARRAY_ADD(walk.extents, { UINT64_MAX, UINT64_MAX, NOT_INLINED });

	// The extents that hold the address in hand, the innermost last.
	ARRAY_OF(struct extent) open = { 0 };
	ARRAY_FOR_EACH(extent, walk.extents) {
		while (open.count && open.items[open.count - 1].end <= extent->start) {
			uint64_t end = open.items[--open.count].end;
			add_row(out, end,
				open.count ? open.items[open.count - 1].call : NOT_INLINED);
		}
		add_row(out, extent->start, extent->call);
		ARRAY_ADD(open, *extent);
	}
	free(open.items);
	free(walk.extents.items);
	return !walk.is_damaged;
}

void inlined_free(struct inlined_calls *inlining)
{
	free(inlining->calls.items);
	free(inlining->rows.items);
}

uint32_t inlined_find(const struct inlined_calls *inlining, uint64_t address, uint64_t *end)
{
	const struct inlined_row *rows = inlining->rows.items;
	size_t before = array_count_up_to(rows, inlining->rows.count, sizeof(*rows), address);
	if (before < inlining->rows.count)
		*end = MIN(*end, rows[before].address);
	return before ? rows[before - 1].call : NOT_INLINED;
}
