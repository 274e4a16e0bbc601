// Finds the rows of an array by the 32-bit numbers that they begin with. It keeps no copy of those,
// which matters for millions of rows. A zeroed index is empty, and catches up when it is asked.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct row_index {
	uint32_t *slots; // A row's number plus one; or 0.
	size_t slot_count, rows_seen;
};

struct keyed_rows {
	const void *items;
	size_t count, size;
	size_t key_length; // In numbers.
};

// Returns the number of rows if none has the key. Rows may only have been appended since the index
// was last asked or freed.
uint32_t row_index_find(struct row_index *index, struct keyed_rows rows, const uint32_t *key);

#define ROW_INDEX_FIND(index, array, key)                                                         \
	row_index_find(index,                                                                     \
		       (struct keyed_rows){ (array).items, (array).count, sizeof(*(array).items), \
					    sizeof(key) / sizeof(*(key)) },                       \
		       key)

void row_index_free(struct row_index *index);
