#include "counts/columns.h"

static const char *const names[EVENT_COUNT] = {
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

struct profile *columns_new_profile(const struct column_choice *choice)
{
	struct profile *profile = profile_new();
	profile_event(profile, "Ir", NULL);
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
