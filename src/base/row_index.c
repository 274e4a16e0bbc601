#include "base/row_index.h"

#include "base/memory.h"

#include <string.h>

static const uint32_t *key_of(const struct keyed_rows *rows, size_t row)
{
	return (const uint32_t *)((const char *)rows->items + row * rows->size);
}

static size_t home_of(const struct row_index *index, const uint32_t *key, size_t length)
{
	uint64_t hash = 0;
	for (size_t i = 0; i < length; i++)
		hash = (hash ^ hash >> 32 ^ key[i]) * 0x9e3779b97f4a7c15ul;
	return hash >> (64 - __builtin_ctzl(index->slot_count));
}

static void catch_up(struct row_index *index, const struct keyed_rows *rows)
{
	if (rows->count >= index->slot_count / 2) {
		size_t slot_count = 64;
		while (rows->count >= slot_count / 2)
			slot_count *= 2;
		free(index->slots);
		*index = (struct row_index){ allocate(slot_count, sizeof(*index->slots)),
					     slot_count };
	}
	while (index->rows_seen < rows->count) {
		size_t at = home_of(index, key_of(rows, index->rows_seen), rows->key_length);
		while (index->slots[at])
			at = (at + 1) & (index->slot_count - 1);
		index->slots[at] = ++index->rows_seen;
	}
}

uint32_t row_index_find(struct row_index *index, struct keyed_rows rows, const uint32_t *key)
{
	catch_up(index, &rows);
	for (size_t at = home_of(index, key, rows.key_length); index->slots[at];
	     at = (at + 1) & (index->slot_count - 1))
		if (memcmp(key_of(&rows, index->slots[at] - 1), key,
			   rows.key_length * sizeof(*key)) == 0)
			return index->slots[at] - 1;
	return rows.count;
}

void row_index_free(struct row_index *index)
{
	free(index->slots);
	*index = (struct row_index){ 0 };
}
