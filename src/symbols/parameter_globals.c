#include "symbols/parameter_globals.h"

#include "base/text.h"
#include "symbols/demangle.h"

static struct global last_up_to(struct image *image, uint64_t address)
{
	global_list list = image_globals(image);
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
