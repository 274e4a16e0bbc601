#include "probes/simulation/default_caches.h"

#include "probes/simulation/totals.h"

#include <string.h>

#define HOST_LINE_SIZE 64
#define LINES_AHEAD 3

bool default_caches_are_alone(void)
{
	const struct simulation *simulation = &session->settings.simulation;
	return !simulation->cycles && !simulation->write_backs && !simulation->prefetches &&
	       !simulation->line_use &&
	       !memcmp(&instruction_shape, &default_first_level, sizeof(instruction_shape)) &&
	       !memcmp(&data_shape, &default_first_level, sizeof(data_shape)) &&
	       !memcmp(&last_level.shape, &default_last_level, sizeof(last_level.shape));
}

static inline void book_miss(struct slot *slot, union lone_access access, bool is_last_level)
{
	counter_book(slot, access.counter, access_misses(access.kind) + is_last_level, 1);
}

static __attribute__((noinline)) void go_to_last_level(struct slot *slot, union lone_access access,
						       uint64_t address)
{
	book_miss(slot, access, false);
	if (last_level_access(&last_level, &default_last_level, address, access.size,
			      simulators_are_shared()) == REACHES_MEMORY)
		book_miss(slot, access, true);
}

static __attribute__((noinline)) void simulate_any_data(struct slot *slot, union lone_access access,
							uint64_t address)
{
	if (first_level_access(&slot_simulators(slot)->data, &default_first_level, address,
			       access.size, &slot->clock))
		go_to_last_level(slot, access, address);
}

// Most misses are of one line, which is still the newest of its set in the last level.
static void simulate_data(struct slot *slot, uint64_t record, uint64_t address)
{
	union lone_access access = { .bits = record };
	struct first_level *cache = &slot_simulators(slot)->data;
	const uint32_t *tags = last_level_set(&last_level, &default_last_level, address);
	__builtin_prefetch((const void *)address); // The program is about to wait for it.
	bool is_newest = tags[0] == last_level_tag(&default_last_level, address);
	if (cache_further_lines(&default_first_level.cache, address, access.size) ||
	    !first_level_has_room(cache, &default_first_level, address)) {
		simulate_any_data(slot, access, address);
		return;
	}
	slot->clock += 2;
	first_level_bring(cache, &default_first_level, address, slot->clock - 1);
	if (is_newest)
		book_miss(slot, access, false);
	else
		go_to_last_level(slot, access, address);
}

// The next lines of cold code will miss as well, and have the next sets and counters.
static void simulate_fetch(struct slot *slot, uint64_t record, uint64_t address)
{
	union lone_access access = { .bits = record };
	const char *tags = last_level_set(&last_level, &default_last_level, address);
	const char *counter = (const char *)&slot_simulation_counters(slot)[access.counter];
	for (size_t ahead = 0; ahead < LINES_AHEAD * HOST_LINE_SIZE; ahead += HOST_LINE_SIZE) {
		__builtin_prefetch(tags + ahead);
		__builtin_prefetch(counter + ahead);
	}
	if (first_level_access(&slot_simulators(slot)->instructions, &default_first_level, address,
			       access.size, &slot->clock))
		go_to_last_level(slot, access, address);
}

void default_caches_simulate_group(struct slot *slot, uint64_t first_site, uint64_t address)
{
	const struct access_site *site = &access_sites[first_site];
	__builtin_prefetch(last_level_set(&last_level, &default_last_level, address));
	do
		simulate_any_data(slot,
				  (union lone_access){ { site->size, site->kind, site->counter } },
				  address + site->offset);
	while (!site++->is_last);
}

union lone_access lone_access_new(uint32_t fragment, const struct access *access, enum event pair)
{
	return (union lone_access){ { access->use.size, access->kind,
				      totals_new_counters(fragment, access->step, pair) } };
}

struct miss_handler default_caches_new_handler(uint32_t fragment, const struct access *access)
{
	union lone_access record = lone_access_new(fragment, access, access_misses(access->kind));
	return (struct miss_handler){ access->kind == ACCESS_FETCH ? simulate_fetch : simulate_data,
				      record.bits };
}
