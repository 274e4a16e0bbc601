#include "probes/simulation/misses.h"

#include "engine/collector.h"
#include "probes/simulation/default_caches.h"
#include "probes/simulation/simulators.h"

enum reach misses_find(struct slot *slot, const struct access_site *site, uint64_t address,
		       unsigned size)
{
	struct simulators *simulators = slot_simulators(slot);
	bool is_fetch = site->kind == ACCESS_FETCH;
	if (!first_level_access(is_fetch ? &simulators->instructions : &simulators->data,
				is_fetch ? &instruction_shape : &data_shape, address, size,
				&slot->clock))
		return REACHES_FIRST_LEVEL;
	return last_level_access(&last_level, &last_level.shape, address, size,
				 simulators_are_shared());
}

void misses_book(struct slot *slot, const struct access_site *site, enum reach reach)
{
	enum event misses = access_misses(site->kind);
	if (reach >= REACHES_LAST_LEVEL)
		site_book(slot, site, misses, 1);
	if (reach >= REACHES_MEMORY)
		site_book(slot, site, misses + 1, 1);
}

static void simulate_sites(struct slot *slot, uint32_t first_site, uint64_t address)
{
	const struct access_site *site = &access_sites[first_site];
	do
		misses_book(slot, site,
			    misses_find(slot, site, address + site->offset, site->size));
	while (!site++->is_last);
}

struct miss_handler misses_new_handler(uint32_t fragment, const struct access *group)
{
	bool is_default = default_caches_are_alone();
	if (is_default && group->group_size == 1)
		return default_caches_new_handler(fragment, group);
	uint32_t last = 0;
	for (const struct access *access = group; access < group + group->group_size; access++)
		last = sites_add(
			fragment, access->step,
			(struct access_site){
				.offset = (int16_t)(access->displacement - group->displacement),
				.size = access->use.size,
				.kind = access->kind,
				.is_last = access + 1 == group + group->group_size,
			});
	return (struct miss_handler){ is_default ? default_caches_simulate_group : simulate_sites,
				      last + 1 - group->group_size };
}

void misses_forget_code(void)
{
	sites_forget_code();
	callout_forget_code();
}
