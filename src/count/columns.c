#include "count/columns.h"

#define PARTS_OF_CYCLE 100

static const char *description_of(enum event event, uint32_t time_unit)
{
	if (event == EVENT_SYSTEM_CPU_TIME)
		return "CPU time in system calls, in ns";
	if (event != EVENT_SYSTEM_TIME)
		return NULL;
	if (time_unit == 1)
		return "Time in system calls, in ns";
	return time_unit == 1000 ? "Time in system calls, in us" : "Time in system calls, in ms";
}

static void add_events(struct profile *profile, const struct simulation *simulation,
		       enum event first, enum event last)
{
	for (enum event event = first; event <= last; event++)
		if (simulation_counts(simulation, event))
			profile_event(profile, event_name(event), NULL);
}

static void add_simulated(struct profile *profile, const struct simulation *simulation)
{
	static const enum event of_caches[] = { EVENT_READS,
						EVENT_WRITES,
						EVENT_FETCH_MISSES,
						EVENT_READ_MISSES,
						EVENT_WRITE_MISSES,
						EVENT_LAST_FETCH_MISSES,
						EVENT_LAST_READ_MISSES,
						EVENT_LAST_WRITE_MISSES };
	static const enum event of_branches[] = { EVENT_CONDITIONALS, EVENT_CONDITIONAL_MISSES,
						  EVENT_INDIRECTS, EVENT_INDIRECT_MISSES };
	for (size_t i = 0; simulation->caches && i < COUNT_OF(of_caches); i++)
		profile_event(profile, event_name(of_caches[i]), NULL);
	add_events(profile, simulation, EVENT_FETCH_WRITE_BACKS, EVENT_WRITE_WRITE_BACKS);
	for (size_t i = 0; simulation->branches && i < COUNT_OF(of_branches); i++)
		profile_event(profile, event_name(of_branches[i]), NULL);
	add_events(profile, simulation, EVENT_ACCESS_COST, EVENT_LAST_UNUSED_BYTES);
}

struct profile *columns_new_profile(const struct session_settings *settings)
{
	struct profile *profile = profile_new();
	profile_event(profile, "Ir", NULL);
	add_simulated(profile, &settings->simulation);
	for (enum event event = SIMULATED_EVENTS; event < FIRST_HEAP_EVENT; event++)
		if (settings->rare_events.is_wanted[event])
			profile_event(profile, event_name(event),
				      description_of(event, settings->time_unit));
	add_events(profile, &settings->simulation, EVENT_THROUGHPUT, EVENT_LATENCY);
	if (settings->simulation.cycles)
		profile_event(profile, CYCLES_NAME, NULL);
	add_events(profile, &settings->simulation, EVENT_EXECUTING, EVENT_MISPREDICTING);
	for (enum event event = FIRST_HEAP_EVENT; settings->counts_heap && event < EVENT_COUNT;
	     event++)
		profile_event(profile, event_name(event), NULL);
	return profile;
}

size_t columns_find(const struct profile *profile, enum event event)
{
	return profile_find_event(profile, event_name(event));
}

static void round_cycles(struct profile *profile)
{
	size_t sum = profile_find_event(profile, CYCLES_NAME);
	size_t first = columns_find(profile, EVENT_EXECUTING),
	       last = columns_find(profile, EVENT_MISPREDICTING);
	for (uint32_t row = 0; row < profile->amounts.count; row++) {
		uint64_t *amounts = profile_amounts(profile, row);
		for (size_t part = first; part <= last; part++) {
			amounts[part] = (amounts[part] + PARTS_OF_CYCLE / 2) / PARTS_OF_CYCLE;
			amounts[sum] += amounts[part];
		}
	}
}

void columns_round_times(struct profile *profile, const struct session_settings *settings)
{
	if (settings->simulation.cycles)
		round_cycles(profile);
	if (settings->time_unit)
		profile_divide(profile, columns_find(profile, EVENT_SYSTEM_TIME),
			       settings->time_unit);
}
