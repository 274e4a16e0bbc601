#include "probes/simulation/default_caches.h"

#include <string.h>

static const struct last_level_shape default_last_level = {
	{ .line_shift = 6, .set_mask = 8191, .ways = 16 }, .tag_shift = 19, .set_size = 64
};

bool default_caches_are_alone(void)
{
	const struct simulation *simulation = &session->settings.simulation;
	return !simulation->cycles && !simulation->write_backs && !simulation->prefetches &&
	       !simulation->line_use &&
	       !memcmp(&instruction_shape, &default_first_level, sizeof(instruction_shape)) &&
	       !memcmp(&data_shape, &default_first_level, sizeof(data_shape)) &&
	       !memcmp(&last_level.shape, &default_last_level, sizeof(last_level.shape));
}

static void go_to_last_level(struct slot *slot, uint64_t record, uint64_t address)
{
	union lone_access access = { .bits = record };
	counter_book(slot, access.counter, access_misses(access.kind), 1);
	if (last_level_access(&last_level, &default_last_level, address, access.size,
			      simulators_are_shared()) == REACHES_MEMORY)
		counter_book(slot, access.counter, access_misses(access.kind) + 1, 1);
}

static void simulate(struct slot *slot, uint64_t record, uint64_t address)
{
	if (default_caches_access(slot, (union lone_access){ .bits = record }, address))
		go_to_last_level(slot, record, address);
}

void default_caches_simulate_group(struct slot *slot, uint64_t first_site, uint64_t address)
{
	const struct access_site *site = &access_sites[first_site];
	__builtin_prefetch(last_level_set(&last_level, &default_last_level, address));
	do {
		union lone_access access = {
			{ .kind = site->kind, .counter = site->counter, .size = site->size }
		};
		simulate(slot, access.bits, address + site->offset);
	} while (!site++->is_last);
}

struct miss_handler default_caches_new_handler(uint32_t fragment, const struct access *access)
{
	static const struct miss_stages stages = { simulate, &last_level, go_to_last_level };
	return (struct miss_handler){
		quick_miss_routine(access, &stages),
		lone_access_new(fragment, access, access_misses(access->kind)).bits
	};
}
