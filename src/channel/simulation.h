// What the cache and branch simulators are asked for, and what they leave in a slot.
//
// Each thread has running totals of the simulated events. Opening a frame subtracts them from its
// arc and closing it adds them, so a frame needs no room for them.
#pragma once

#include "channel/slot.h"
#include "channel/tables.h"

#define SHORTEST_CACHE_LINE 32
#define LONGEST_CACHE_LINE 4096
#define MOST_FIRST_LEVEL_LINES 65536
#define MOST_LAST_LEVEL_LINES (1u << 25)

// The line size and the number of sets are powers of two.
struct cache_geometry {
	uint64_t size;
	uint32_t ways, line_size;
};

struct simulation {
	bool caches, branches;
	bool instruction_costs; // The events Ct and Cl.
	bool bulk_strings; // With those and the caches, rep movs and rep stos cost by their bytes.
	bool cycles;
	bool write_backs, prefetches, line_use; // Each only with the caches.
	bool modifying_reads; // A read-modify-write is one read, as in Cachegrind, not one write.
	struct cache_geometry instructions, data, last_level;
};

static inline bool simulation_is_wanted(const struct simulation *simulation)
{
	return simulation->caches || simulation->branches || simulation->instruction_costs ||
	       simulation->cycles;
}

static inline bool simulation_tests_accesses(const struct simulation *simulation)
{
	return simulation->caches || simulation->cycles;
}

// Whether the iterations of a string instruction matter.
static inline bool simulation_follows_strings(const struct simulation *simulation)
{
	return simulation_tests_accesses(simulation) || simulation->instruction_costs;
}

// The event is a simulated one.
static inline bool simulation_counts(const struct simulation *simulation, enum event event)
{
	switch (event) {
	case EVENT_READS ... EVENT_LAST_WRITE_MISSES:
		return simulation->caches;
	case EVENT_CONDITIONALS ... EVENT_INDIRECT_MISSES:
		return simulation->branches;
	case EVENT_THROUGHPUT ... EVENT_LATENCY:
		return simulation->instruction_costs;
	case EVENT_ACCESS_COST ... EVENT_LAST_UNUSED_BYTES:
		return simulation->caches && simulation->line_use;
	case EVENT_EXECUTING ... EVENT_MISPREDICTING:
		return simulation->cycles;
	default:
		return simulation->caches && simulation->write_backs;
	}
}

// The events that are known when code is translated. They lag as instructions do: each position
// has the work that the running totals lack there.
struct work {
	uint16_t reads, writes, conditionals, indirects;
	uint32_t throughput, latency, executing;
};

static inline void events_add_work(int64_t events[SIMULATED_EVENTS], const struct work *work,
				   int64_t times)
{
	events[EVENT_READS] += work->reads * times;
	events[EVENT_WRITES] += work->writes * times;
	events[EVENT_CONDITIONALS] += work->conditionals * times;
	events[EVENT_INDIRECTS] += work->indirects * times;
	events[EVENT_THROUGHPUT] += work->throughput * times;
	events[EVENT_LATENCY] += work->latency * times;
	events[EVENT_EXECUTING] += work->executing * times;
}

static inline void events_add(int64_t to[SIMULATED_EVENTS], const int64_t from[SIMULATED_EVENTS],
			      int64_t times)
{
	for (unsigned event = 0; event < SIMULATED_EVENTS; event++)
		to[event] += from[event] * times;
}

// ARC_EVENTS_SCALE times the size of an arc's counter, so that one offset finds both.
struct event_row {
	int64_t events[SIMULATED_EVENTS];
};

#define MAX_SIMULATED_ARCS ((SLOT_ROOT_EVENTS - SLOT_ARC_EVENTS) / (2 * sizeof(struct event_row)))
#define MAX_OPEN_ROOTS ((SLOT_SIMULATORS - SLOT_ROOT_EVENTS) / sizeof(struct event_row))

_Static_assert(sizeof(((struct slot *)0)->events) == SIMULATED_EVENTS * sizeof(int64_t), "events");

// One for each counter of an arc.
static inline struct event_row *slot_arc_events(const struct slot *slot)
{
	return (struct event_row *)((char *)slot + SLOT_ARC_EVENTS);
}

// The running totals as they were when each open root began, oldest first.
static inline struct event_row *slot_root_events(const struct slot *slot)
{
	return (struct event_row *)((char *)slot + SLOT_ROOT_EVENTS);
}
