// The engine's containers, against plain arrays.
#include "engine/linux/mapping_table.h"
#include "runtime/map.h"
#include "runtime/memory.h"
#include "unit.h"

#include <stdlib.h>

#define KEYS 500

void memory_exhausted(size_t size)
{
	abort();
}

static void a_map_agrees_with_an_array(void **state)
{
	struct map map = { 0 };
	uint32_t expected[KEYS] = { 0 };
	uint64_t seed = 2;
	for (uint32_t round = 1; round < 100000; round++) {
		uint32_t key = random_below(&seed, KEYS);
		assert_int_equal(map_get(&map, key / 2, key % 2), expected[key]);
		expected[key] = random_below(&seed, 3) ? round : 0;
		if (expected[key])
			map_put(&map, key / 2, key % 2, round);
		else
			map_remove(&map, key / 2, key % 2);
	}
	map_clear(&map);
}

static void mapping_table_agree_with_an_array_of_pages(void **state)
{
	int expected[KEYS] = {
		0
	}; // The protection, which is never 0 here; 0 where nothing is mapped.
	uint64_t seed = 3;
	for (int round = 0; round < 3000; round++) {
		uint64_t start = random_below(&seed, KEYS - 20),
			 end = start + 1 + random_below(&seed, 19);
		uint32_t change = random_below(&seed, 3);
		int protection = 1 + (int)random_below(&seed, 7);
		if (change == 0)
			mapping_table_add((struct mapping){ start * PAGE_SIZE, end * PAGE_SIZE,
							    .protection = protection });
		else if (change == 1)
			mapping_table_protect(start * PAGE_SIZE, end * PAGE_SIZE, protection);
		else
			mapping_table_remove(start * PAGE_SIZE, end * PAGE_SIZE);
		for (uint64_t page = start; page < end; page++)
			expected[page] =
				change == 0 || (change == 1 && expected[page]) ? protection : 0;
		for (uint64_t page = 0; page < KEYS; page++) {
			const struct mapping *mapping = mapping_at(page * PAGE_SIZE + 1);
			assert_int_equal(mapping ? mapping->protection : 0, expected[page]);
		}
	}
}

static void suggested_addresses_are_free(void **state)
{
	struct mapping live[50] = { 0 };
	uint64_t seed = 4;
	for (int round = 0; round < 5000; round++) {
		struct mapping *mapping = &live[random_below(&seed, COUNT_OF(live))];
		if (mapping->end)
			mapping_table_remove(mapping->start, mapping->end);
		uint64_t size = (1 + random_below(&seed, 1024)) * PAGE_SIZE;
		uint64_t start = mapping_table_suggest(size, round % 2);
		const struct mapping *next = mapping_from(start);
		assert_true(start && (!next || next->start >= start + size));
		*mapping = (struct mapping){ start, start + size };
		mapping_table_add(*mapping);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_map_agrees_with_an_array),
		cmocka_unit_test(mapping_table_agree_with_an_array_of_pages),
		cmocka_unit_test(suggested_addresses_are_free),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
