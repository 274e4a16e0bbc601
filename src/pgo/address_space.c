#include "pgo/address_space.h"

#include <string.h>

static void insert(address_space *space, size_t index, struct mapping mapping)
{
	ARRAY_ADD(*space, mapping);
	memmove(&space->items[index + 1], &space->items[index],
		(space->count - 1 - index) * sizeof(mapping));
	space->items[index] = mapping;
}

// Splits the mapping that spans the address, if any. Returns how many then lie below the address.
static size_t split_at(address_space *space, uint64_t address)
{
	size_t before =
		array_count_up_to(space->items, space->count, sizeof(*space->items), address);
	if (!before || space->items[before - 1].end <= address)
		return before;
	struct mapping upper = space->items[before - 1];
	if (upper.start == address)
		return before - 1;
	space->items[before - 1].end = upper.start = address;
	insert(space, before, upper);
	return before;
}

void address_space_map(address_space *space, struct mapping mapping)
{
	size_t first = split_at(space, mapping.start), end = split_at(space, mapping.end);
	insert(space, end, mapping);
	memmove(&space->items[first], &space->items[end], (space->count - end) * sizeof(mapping));
	space->count -= end - first;
}
