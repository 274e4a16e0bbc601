#include "symbols/definitions.h"

#include <string.h>

static int add_definition(Dwarf_Die *function, void *context)
{
	definition_list *list = context;
	Dwarf_Addr base, start, end;
	for (ptrdiff_t offset = 0;
	     (offset = dwarf_ranges(function, offset, &base, &start, &end)) > 0;)
		ARRAY_ADD(*list, { start, *function });
	return DWARF_CB_OK;
}

static int by_start(const void *left, const void *right)
{
	const struct function_definition *a = left, *b = right;
	return ORDER(a->start, b->start);
}

// Of functions that were merged into one, it prefers that whose name the code has.
static bool choose_definition(const definition_list *list, const struct piece *piece,
			      Dwarf_Die *out)
{
	size_t end = array_count_up_to(list->items, list->count, sizeof(*list->items),
				       piece->start),
	       index = end;
	while (index > 0 && list->items[index - 1].start == piece->start) {
		*out = list->items[--index].entry;
		if (piece->name && strcmp(debug_info_symbol(out) ?: "", piece->name) == 0)
			break;
	}
	return index < end;
}

bool definitions_find(struct definitions *definitions, Dwarf_Die *unit, const struct piece *piece,
		      Dwarf_Die *out)
{
	uint32_t index = names_add_bytes(&definitions->units, &unit->addr, sizeof(unit->addr));
	if (index == definitions->lists.count) {
		definition_list list = { 0 };
		dwarf_getfuncs(unit, add_definition, &list, 0);
		ARRAY_SORT(list, by_start);
		ARRAY_ADD(definitions->lists, list);
	}
	return choose_definition(&definitions->lists.items[index], piece, out);
}

void definitions_free(struct definitions *definitions)
{
	ARRAY_FOR_EACH(list, definitions->lists)
		free(list->items);
	free(definitions->lists.items);
	names_free(&definitions->units);
}
