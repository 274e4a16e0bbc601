// Reads a perf map, and asks for the names around each of its symbols.
#include "fuzz.h"

#include "symbols/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	CLEANUP(perf_map_free)
	struct perf_map map = { .joins_all_tiers = size % 2,
				.file = fopen(fuzz_file(bytes, size), "re") };
	// A second update reads an unfinished last line again.
	perf_map_update(&map);
	perf_map_update(&map);
	ARRAY_FOR_EACH(symbol, map.symbols) {
		CLEANUP(free_memory) char *name = perf_map_name(&map, symbol->start, size / 2);
		require(name != NULL);
		free(perf_map_name(&map, symbol->start + symbol->size, size));
	}
	return 0;
}
