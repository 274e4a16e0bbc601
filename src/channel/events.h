// What can be counted beside instructions, and its name in a profile.
#pragma once

#include <stdbool.h>

// Times are in nanoseconds, and cycles in hundredths.
enum event {
	// Those of the simulators come in pairs, which one vector addition updates.
	EVENT_READS,
	EVENT_WRITES,
	EVENT_FETCH_MISSES,
	EVENT_LAST_FETCH_MISSES,
	EVENT_READ_MISSES,
	EVENT_LAST_READ_MISSES,
	EVENT_WRITE_MISSES,
	EVENT_LAST_WRITE_MISSES,
	EVENT_CONDITIONALS,
	EVENT_INDIRECTS,
	EVENT_CONDITIONAL_MISSES,
	EVENT_INDIRECT_MISSES,
	EVENT_THROUGHPUT,
	EVENT_LATENCY,
	EVENT_ACCESS_COST,
	EVENT_UNUSED_BYTES,
	EVENT_LAST_ACCESS_COST,
	EVENT_LAST_UNUSED_BYTES,
	EVENT_EXECUTING,
	EVENT_WAITING,
	EVENT_MISPREDICTING,
	EVENT_FETCH_WRITE_BACKS,
	EVENT_READ_WRITE_BACKS,
	EVENT_WRITE_WRITE_BACKS,
	SIMULATED_EVENTS,

	// The rare events: see probes/events/rare.h. Their columns have this order.
	EVENT_BUS = SIMULATED_EVENTS,
	EVENT_SYSCALLS,
	EVENT_SYSTEM_TIME,
	EVENT_SYSTEM_CPU_TIME,

	// Those of --heap.
	FIRST_HEAP_EVENT,
	EVENT_ALLOCATIONS = FIRST_HEAP_EVENT,
	EVENT_ALLOCATED_BYTES,
	EVENT_TEMPORARIES,
	EVENT_PEAK_BYTES,
	EVENT_LEAKED_BYTES,
	EVENT_COUNT
};

// Which of the rare events are collected.
struct rare_events {
	bool is_wanted[EVENT_COUNT];
};

static inline const char *event_name(enum event event)
{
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
		[EVENT_THROUGHPUT] = "Ct",
		[EVENT_LATENCY] = "Cl",
		[EVENT_ACCESS_COST] = "AcCost1",
		[EVENT_UNUSED_BYTES] = "SpLoss1",
		[EVENT_LAST_ACCESS_COST] = "AcCost2",
		[EVENT_LAST_UNUSED_BYTES] = "SpLoss2",
		[EVENT_EXECUTING] = "Executing",
		[EVENT_WAITING] = "Waiting",
		[EVENT_MISPREDICTING] = "Mispredicting",
		[EVENT_FETCH_WRITE_BACKS] = "ILdmr",
		[EVENT_READ_WRITE_BACKS] = "DLdmr",
		[EVENT_WRITE_WRITE_BACKS] = "DLdmw",
		[EVENT_BUS] = "Ge",
		[EVENT_SYSCALLS] = "sysCount",
		[EVENT_SYSTEM_TIME] = "sysTime",
		[EVENT_SYSTEM_CPU_TIME] = "sysCpuTime",
		[EVENT_ALLOCATIONS] = "Allocs",
		[EVENT_ALLOCATED_BYTES] = "AllocBytes",
		[EVENT_TEMPORARIES] = "TempAllocs",
		[EVENT_PEAK_BYTES] = "PeakBytes",
		[EVENT_LEAKED_BYTES] = "LeakBytes",
	};
	return names[event];
}
