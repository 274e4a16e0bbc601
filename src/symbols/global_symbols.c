#include "symbols/global_symbols.h"

#include "base/text.h"
#include "symbols/sections.h"

#include <string.h>

static void add_table(global_list *list, Elf *elf, unsigned type)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Data *table = elf_getdata(section_of_type(elf, type, &header), NULL);
	for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
		unsigned kind = GELF_ST_TYPE(symbol.st_info);
		if (!name || !symbol.st_size || symbol.st_shndx == SHN_UNDEF)
			continue;
		if (kind == STT_OBJECT)
			ARRAY_ADD(*list,
				  { symbol.st_value, symbol.st_size, format_text("%s", name) });
		else if (kind == STT_FUNC && GELF_ST_BIND(symbol.st_info) != STB_LOCAL)
			ARRAY_ADD(*list, { symbol.st_value, .symbol = "" });
	}
}

// Of aliases, a search finds the last: `environ`, and not `__environ`.
static int by_start_then_longest(const void *left, const void *right)
{
	const struct global *a = left, *b = right;
	return ORDER(a->start, b->start) ?: ORDER(strlen(b->symbol), strlen(a->symbol)) ?: strcmp(a->symbol, b->symbol);
}

global_list global_symbols_read(Elf *file, Elf *with_symbols)
{
	global_list list = { 0 };
	add_table(&list, with_symbols, SHT_SYMTAB);
	add_table(&list, file, SHT_DYNSYM);
	ARRAY_SORT(list, by_start_then_longest);
	return list;
}

void global_symbols_free(global_list *list)
{
	ARRAY_FOR_EACH(global, *list)
		if (global->size)
			free((char *)global->symbol);
	free(list->items);
}
