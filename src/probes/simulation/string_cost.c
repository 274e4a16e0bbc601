#include "probes/simulation/string_cost.h"

#include "runtime/memory.h"

// The corners of each operation's curve, whose last piece goes on for ever.
static const uint64_t sizes[] = { 0, 4, 64, 1024, 4096, 16384, 65536 };
static const uint64_t costs[][COUNT_OF(sizes)] = {
	[STRING_COPY] = { 0, 400, 400, 3600, 12700, 51400, 410000 },
	[STRING_FILL] = { 0, 400, 4800, 7000, 16300, 53000, 217000 },
};

uint64_t string_bulk_cost(enum string_operation operation, uint64_t bytes)
{
	size_t piece = 0;
	while (piece + 2 < COUNT_OF(sizes) && bytes > sizes[piece + 1])
		piece++;
	const uint64_t *cost = &costs[operation][piece];
	uint64_t beyond = bytes - sizes[piece], run = sizes[piece + 1] - sizes[piece];
	uint64_t rise = cost[1] - cost[0];
	return cost[0] + beyond / run * rise + beyond % run * rise / run;
}
