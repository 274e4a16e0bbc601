#include "probes/simulation/misses.h"

#include "engine/collector.h"
#include "probes/simulation/default_caches.h"
#include "probes/simulation/line_use.h"
#include "probes/simulation/simulators.h"

enum reach misses_simulate(struct slot *slot, const struct access_site *site, uint64_t address,
			   unsigned size)
{
	const struct simulation *simulation = &session->settings.simulation;
	struct simulators *simulators = slot_simulators(slot);
	bool is_fetch = site->kind == ACCESS_FETCH;
	bool misses = first_level_access(is_fetch ? &simulators->instructions : &simulators->data,
					 is_fetch ? &instruction_shape : &data_shape, address, size,
					 &slot->clock);
	if (misses && simulation->cycles)
		site_book(slot, site, EVENT_WAITING,
			  waiting_simulate(simulators, site, address, size));
	if (simulation->line_use)
		return line_use_access(slot, site, address, size);
	// Only the last level has dirty lines, so every write goes through to it.
	bool writes = simulation->write_backs && site->kind == ACCESS_WRITE;
	if (!simulation->caches || (!misses && !writes))
		return REACHES_FIRST_LEVEL;
	if (simulation->prefetches)
		prefetcher_note(&simulators->prefetcher, address);
	enum reach reach = last_level_access_slowly(&last_level, address, size,
						    simulators_are_shared(), writes);
	return misses ? reach : REACHES_FIRST_LEVEL;
}

void misses_book(struct slot *slot, const struct access_site *site, enum reach reach)
{
	enum event misses = access_misses(site->kind);
	if (reach >= REACHES_LAST_LEVEL)
		site_book(slot, site, misses, 1);
	if (reach >= REACHES_MEMORY)
		site_book(slot, site, misses + 1, 1);
	if (reach == REACHES_MEMORY_TWICE)
		site_book(slot, site, EVENT_FETCH_WRITE_BACKS + site->kind, 1);
}

static void simulate_sites(struct slot *slot, uint64_t first_site, uint64_t address)
{
	const struct access_site *site = &access_sites[first_site];
	do
		misses_book(slot, site,
			    misses_simulate(slot, site, address + site->offset, site->size));
	while (!site++->is_last);
}

struct miss_handler misses_new_handler(uint32_t fragment, const struct access *group)
{
	bool is_default = default_caches_are_alone();
	if (is_default && group->group_size == 1)
		return default_caches_new_handler(fragment, group);
	if (!session->settings.simulation.caches && group->group_size == 1)
		return waiting_new_handler(fragment, group);
	uint32_t last = 0;
	for (const struct access *access = group; access < group + group->group_size; access++)
		last = sites_add(
			fragment, access->step,
			(struct access_site){
				.offset = (int16_t)(access->displacement - group->displacement),
				.size = access->use.size,
				.kind = access->kind,
				.load = access->load,
				.is_last = access + 1 == group + group->group_size,
			});
	callout_function *simulate = is_default ? default_caches_simulate_group : simulate_sites;
	return (struct miss_handler){ callout_routine(simulate, false),
				      last + 1 - group->group_size };
}

void misses_forget_code(void)
{
	sites_forget_code();
	callout_forget_code();
	quick_miss_forget_code();
}
