#include "probes/simulation/certain_hits.h"

#include "probes/simulation/simulators.h"

// The bytes that have been accessed through one set of registers, as displacements from their
// values at `latest`.
struct run {
	struct access latest;
	unsigned count;
	struct bytes {
		int64_t first, last;
	} bytes[MOST_ACCESSES];
};

// Returns false if the access has other registers, or these have changed by an unknown amount.
static bool follow_registers(const struct builder *builder, struct run *run,
			     const struct access *access)
{
	int64_t change;
	if (!run->count || !accesses_have_same_base(builder, &run->latest, access, &change))
		return false;
	for (struct bytes *old = run->bytes; old < run->bytes + run->count; old++)
		*old = (struct bytes){ old->first - change, old->last - change };
	return true;
}

static bool could_share_set(const struct run *run, struct bytes wanted)
{
	const struct cache_shape *shape = &data_shape.cache;
	for (const struct bytes *old = run->bytes; old < run->bytes + run->count; old++)
		if ((uint64_t)MAX(old->last, wanted.last) -
			    (uint64_t)MIN(old->first, wanted.first) >=
		    (uint64_t)shape->set_mask << shape->line_shift)
			return true;
	return false;
}

// No other line fits between two bytes that are at most a line apart.
static bool is_covered(const struct run *run, struct bytes wanted)
{
	int64_t line_size = 1l << data_shape.cache.line_shift, below = line_size, above = line_size;
	bool has_below = false, has_above = false;
	for (const struct bytes *old = run->bytes; old < run->bytes + run->count; old++) {
		if (old->first <= wanted.first && wanted.first - old->last <= below) {
			below = MAX(wanted.first - old->last, 0);
			has_below = true;
		}
		if (old->last >= wanted.last && old->first - wanted.last <= above) {
			above = MAX(old->first - wanted.last, 0);
			has_above = true;
		}
	}
	return has_below && has_above && below + (wanted.last - wanted.first) + above <= line_size;
}

static bool add_to_run(const struct builder *builder, struct run *run, const struct access *access)
{
	struct bytes bytes = { access->displacement,
			       (int64_t)((uint64_t)access->displacement + access->use.size - 1) };
	if (!follow_registers(builder, run, access) || could_share_set(run, bytes))
		run->count = 0;
	bool is_certain = is_covered(run, bytes);
	run->latest = *access;
	run->bytes[run->count++] = bytes;
	return is_certain;
}

void certain_hits_remove(const struct builder *builder, struct access_order *order)
{
	static struct run run;
	unsigned kept = run.count = 0;
	for (const struct access *access = order->accesses; access < order->accesses + order->count;
	     access++)
		if (access->kind == ACCESS_FETCH || !add_to_run(builder, &run, access) ||
		    access_is_always_simulated(access))
			order->accesses[kept++] = *access;
	order->count = kept;
}
