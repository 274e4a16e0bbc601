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
	bool modifying_reads; // A read-modify-write is one read, as in Cachegrind, not one write.
	struct cache_geometry instructions, data, last_level;
};

static inline bool simulation_is_wanted(const struct simulation *simulation)
{
	return simulation->caches || simulation->branches;
}

// The events that are known when code is translated. They lag as instructions do: each position
// has the work that the running totals lack there.
struct work {
	uint16_t reads, writes, conditionals, indirects;
};

static inline void events_add_work(int64_t events[SIMULATED_EVENTS], const struct work *work,
				   int64_t times)
{
	events[EVENT_READS] += work->reads * times;
	events[EVENT_WRITES] += work->writes * times;
	events[EVENT_CONDITIONALS] += work->conditionals * times;
	events[EVENT_INDIRECTS] += work->indirects * times;
}

static inline void events_add(int64_t to[SIMULATED_EVENTS], const int64_t from[SIMULATED_EVENTS],
			      int64_t times)
{
	for (unsigned event = 0; event < SIMULATED_EVENTS; event++)
		to[event] += from[event] * times;
}

// Eight times the size of an arc's counter, so that one register indexes both.
struct event_row {
	int64_t events[SIMULATED_EVENTS];
	int64_t unused[2 * ARC_EVENTS_SCALE - SIMULATED_EVENTS];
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
