#include "probes/simulation/misses.h"

#include "engine/collector.h"
#include "engine/thread.h"
#include "probes/simulation/simulators.h"
#include "probes/simulation/totals.h"

#include <string.h>

// ---- Any caches, with any options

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
				 threads_share_memory);
}

void misses_book(struct slot *slot, const struct access_site *site, enum reach reach)
{
	enum event misses = access_misses(site->kind);
	if (reach != REACHES_FIRST_LEVEL)
		counter_book(slot, site_counter(site, misses), misses, 1, reach >= REACHES_MEMORY);
}

static void simulate_sites(struct slot *slot, uint32_t first_site, uint64_t address)
{
	const struct access_site *site = &access_sites[first_site];
	do
		misses_book(slot, site,
			    misses_find(slot, site, address + site->offset, site->size));
	while (!site++->is_last);
}

// ---- The default caches alone, which CI services use. Constant shapes halve the work of a miss.

static const struct first_level_shape default_instructions = {
	{ .line_shift = 6, .set_mask = 63, .ways = 8 }, 16383, INSTRUCTION_KEY_ROTATION
};
static const struct first_level_shape default_data = {
	{ .line_shift = 6, .set_mask = 63, .ways = 8 }, 16383, 0
};
static const struct last_level_shape default_last_level = {
	{ .line_shift = 6, .set_mask = 8191, .ways = 16 }, .tag_shift = 19, .set_size = 64
};

// A lone access has no site, since reading one would miss the host's caches.
union lone_access {
	struct {
		uint32_t size : 7, kind : 2, counter : 23;
	};
	uint32_t bits;
};

_Static_assert(MAX_SIMULATION_COUNTERS <= 1 << 23, "a lone access's counter");

static bool has_default_caches_alone(void)
{
	const struct simulation *simulation = &session->settings.simulation;
	return !simulation->cycles && !simulation->write_backs && !simulation->prefetches &&
	       !simulation->line_use &&
	       !memcmp(&instruction_shape, &default_instructions, sizeof(instruction_shape)) &&
	       !memcmp(&data_shape, &default_data, sizeof(data_shape)) &&
	       !memcmp(&last_level.shape, &default_last_level, sizeof(last_level.shape));
}

static inline __attribute__((always_inline)) void
simulate_default(struct slot *slot, struct first_level *cache,
		 const struct first_level_shape *shape, union lone_access access, uint64_t address)
{
	__builtin_prefetch(last_level_set(&last_level, &default_last_level, address));
	__builtin_prefetch(&slot_simulation_counters(slot)[access.counter]);
	if (!first_level_access(cache, shape, address, access.size, &slot->clock))
		return;
	enum reach reach = last_level_access(&last_level, &default_last_level, address, access.size,
					     threads_share_memory);
	counter_book(slot, access.counter, access_misses(access.kind), 1, reach == REACHES_MEMORY);
}

static void simulate_default_fetch(struct slot *slot, uint32_t record, uint64_t address)
{
	simulate_default(slot, &slot_simulators(slot)->instructions, &default_instructions,
			 (union lone_access){ .bits = record }, address);
}

static void simulate_default_data(struct slot *slot, uint32_t record, uint64_t address)
{
	simulate_default(slot, &slot_simulators(slot)->data, &default_data,
			 (union lone_access){ .bits = record }, address);
}

static void simulate_default_group(struct slot *slot, uint32_t first_site, uint64_t address)
{
	const struct access_site *site = &access_sites[first_site];
	do
		simulate_default(slot, &slot_simulators(slot)->data, &default_data,
				 (union lone_access){ { site->size, site->kind, site->counter } },
				 address + site->offset);
	while (!site++->is_last);
}

struct miss_handler misses_new_handler(uint32_t fragment, const struct access *group)
{
	bool is_default = has_default_caches_alone();
	if (is_default && group->group_size == 1) {
		union lone_access access = { {
			group->use.size,
			group->kind,
			totals_new_counters(fragment, group->step, access_misses(group->kind)),
		} };
		return (struct miss_handler){ group->kind == ACCESS_FETCH ? simulate_default_fetch
									  : simulate_default_data,
					      access.bits };
	}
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
	return (struct miss_handler){ is_default ? simulate_default_group : simulate_sites,
				      last + 1 - group->group_size };
}

void misses_forget_code(void)
{
	sites_forget_code();
	callout_forget_code();
}
