#include "pgo/traffic.h"

// From the address on, the count differs by `change`, which wraps to go down.
struct step {
	uint64_t address, change;
};

static int by_address(const void *a, const void *b)
{
	return ORDER(((const struct step *)a)->address, ((const struct step *)b)->address);
}

stretch_list stretches_of(const pair_list *ranges)
{
	ARRAY_OF(struct step) steps = { 0 };
	ARRAY_FOR_EACH(range, *ranges) {
		ARRAY_ADD(steps, { range->from, range->count });
		ARRAY_ADD(steps, { range->to + 1, -range->count });
	}
	ARRAY_SORT(steps, by_address);

	stretch_list stretches = { 0 };
	uint64_t start = 0, count = 0;
	ARRAY_FOR_EACH(step, steps) {
		if (count && step->address > start)
			ARRAY_ADD(stretches, { start, step->address, count });
		start = step->address;
		count += step->change;
	}
	free(steps.items);
	return stretches;
}

void traffic_free(struct traffic *traffic)
{
	free(traffic->ranges.items);
	free(traffic->branches.items);
}
