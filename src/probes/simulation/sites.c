#include "probes/simulation/sites.h"

#include "engine/cache/saved_state.h"
#include "engine/collector.h"
#include "engine/mode.h"
#include "probes/simulation/totals.h"
#include "runtime/memory.h"

struct access_site *access_sites;
static uint32_t site_count;

static void make_table(void)
{
	// Each site takes a counter, so the counters run out before the sites do.
	access_sites = access_sites ?: pages_map(MAX_SIMULATION_COUNTERS * sizeof(*access_sites));
}

SAVED_STATE
{
	if (mode_simulates())
		make_table();
	SAVED_VALUE(site_count);
	SAVED_ROWS(access_sites, site_count);
}

static unsigned pair_if_counted(enum event event)
{
	return simulation_counts(&session->settings.simulation, event) << event / 2;
}

static unsigned pairs_of(const struct access_site *site)
{
	unsigned pairs = pair_if_counted(access_misses(site->kind)) |
			 pair_if_counted(EVENT_FETCH_WRITE_BACKS + site->kind) |
			 pair_if_counted(EVENT_ACCESS_COST) |
			 pair_if_counted(EVENT_LAST_ACCESS_COST) | pair_if_counted(EVENT_WAITING);
	if (site->pattern)
		pairs |= pair_if_counted(EVENT_READS);
	if (site->pattern == PATTERN_STRING)
		pairs |= pair_if_counted(EVENT_THROUGHPUT);
	return pairs;
}

uint32_t sites_add(uint32_t fragment, uint32_t position, struct access_site site)
{
	make_table();
	site.pairs = pairs_of(&site);
	for (unsigned left = site.pairs; left; left &= left - 1) {
		uint32_t counter = totals_new_counters(fragment, position, 2 * __builtin_ctz(left));
		site.counter = site.counter ?: counter;
	}
	access_sites[site_count] = site;
	return site_count++;
}

void sites_forget_code(void)
{
	site_count = 0;
}
