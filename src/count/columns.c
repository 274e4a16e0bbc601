#include "count/columns.h"

static const char *const names[EVENT_COUNT] = {
	[EVENT_READS] = "Dr",
	[EVENT_WRITES] = "Dw",
	[EVENT_FETCH_MISSES] = "I1mr",
	[EVENT_READ_MISSES] = "D1mr",
	[EVENT_WRITE_MISSES] = "D1mw",
	[EVENT_LAST_FETCH_MISSES] = "ILmr",
	[EVENT_LAST_READ_MISSES] = "DLmr",
	[EVENT_LAST_WRITE_MISSES] = "DLmw",
	[EVENT_CONDITIONALS] = "Bc",
	[EVENT_CONDITIONAL_MISSES] = "Bcm",
	[EVENT_INDIRECTS] = "Bi",
	[EVENT_INDIRECT_MISSES] = "Bim",
	[EVENT_BUS] = "Ge",
	[EVENT_SYSCALLS] = "sysCount",
	[EVENT_SYSTEM_TIME] = "sysTime",
	[EVENT_SYSTEM_CPU_TIME] = "sysCpuTime",
};

static void add_system_calls(struct profile *profile, uint32_t time_unit)
{
	profile_event(profile, names[EVENT_SYSCALLS], NULL);
	profile_event(profile, names[EVENT_SYSTEM_TIME],
		      time_unit == 1	  ? "Time in system calls, in ns"
		      : time_unit == 1000 ? "Time in system calls, in us"
					  : "Time in system calls, in ms");
	if (time_unit == 1)
		profile_event(profile, names[EVENT_SYSTEM_CPU_TIME],
			      "CPU time in system calls, in ns");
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
		profile_event(profile, names[of_caches[i]], NULL);
	for (size_t i = 0; simulation->branches && i < COUNT_OF(of_branches); i++)
		profile_event(profile, names[of_branches[i]], NULL);
}

struct profile *columns_new_profile(const struct column_choice *choice)
{
	struct profile *profile = profile_new();
	profile_event(profile, "Ir", NULL);
	add_simulated(profile, &choice->simulation);
	if (choice->bus_events)
		profile_event(profile, names[EVENT_BUS], NULL);
	if (choice->time_unit)
		add_system_calls(profile, choice->time_unit);
	return profile;
}

size_t columns_find(const struct profile *profile, enum event event)
{
	return profile_find_event(profile, names[event]);
}

void columns_round_times(struct profile *profile, const struct column_choice *choice)
{
	if (choice->time_unit)
		profile_divide(profile, columns_find(profile, EVENT_SYSTEM_TIME),
			       choice->time_unit);
}
