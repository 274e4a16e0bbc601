#include "symbols/parameter_globals.h"

#include "base/names.h"
#include "symbols/demangle.h"
#include "symbols/sections.h"

#include <pthread.h>
#include <string.h>

struct global {
	uint64_t start, size;
	const char *symbol; // A function has no name and no size here: its piece has them.
};

typedef ARRAY_OF(struct global) global_list;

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

// Images stay open to the end, and so do their lists.
static global_list globals_of(struct image *image)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct names images;
	static ARRAY_OF(global_list) lists;
	pthread_mutex_lock(&lock);
	uint32_t index =
		names_add_bytes(&images, &(uintptr_t){ (uintptr_t)image }, sizeof(uintptr_t));
	if (index == lists.count) {
		global_list list = { 0 };
		if (!image_is_overwritten(image)) {
			add_table(&list, image_debug_elf(image), SHT_SYMTAB);
			add_table(&list, image_elf(image), SHT_DYNSYM);
		}
		ARRAY_SORT(list, by_start_then_longest);
		ARRAY_ADD(lists, list);
	}
	global_list list = lists.items[index];
	pthread_mutex_unlock(&lock);
	return list;
}

static struct global last_up_to(struct image *image, uint64_t address)
{
	global_list list = globals_of(image);
	size_t before = array_count_up_to(list.items, list.count, sizeof(*list.items), address);
	return before ? list.items[before - 1] : (struct global){ 0 };
}

bool globals_have_function(struct image *image, uint64_t entry)
{
	return last_up_to(image, entry).start == entry;
}

char *globals_name(struct image *image, uint64_t address)
{
	struct global global = last_up_to(image, address);
	const struct piece *piece = functions_find(image_functions(image), address);
	if (piece && piece->name)
		global = (struct global){ piece->start, piece->size, piece->name };
	if (address - global.start >= global.size)
		return NULL;
	CLEANUP(free_memory) char *name = demangle(global.symbol);
	return address == global.start ? take(name)
				       : format_text("%s+%lu", name, address - global.start);
}
