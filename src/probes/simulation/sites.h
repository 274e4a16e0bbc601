// The places in translated code whose accesses are simulated in C, and their counters.
#pragma once

#include "channel/simulation.h"
#include "probes/simulation/access_order.h"

// The sites of one group or pattern are consecutive.
struct access_site {
	uint32_t resume; // Only for a pattern.
	// It has a counter for each pair of events in the mask, from this one on.
	uint32_t counter;
	uint16_t pairs;
	int16_t offset; // From the address that the test passes.
	uint8_t size, kind;
	bool is_last;
	struct load_traits load;

	uint8_t pattern;
	union {
		struct {
			uint8_t base; // rsi or rdi.
			bool short_address;
			uint8_t operation;
			uint16_t iteration_cost;
		} string;
		struct {
			uint8_t count, index_size, scale;
		} lanes;
	};
};

extern struct access_site *access_sites;

// Returns the site's number. Gives it its counters.
uint32_t sites_add(uint32_t fragment, uint32_t position, struct access_site site);
void sites_forget_code(void);

// The first of the pair of its misses at both levels.
static inline enum event access_misses(enum access_kind kind)
{
	return EVENT_FETCH_MISSES + 2 * kind;
}

// Adds to the counter of the event's pair, and to the running total.
static inline void counter_book(struct slot *slot, uint32_t number, enum event event,
				int64_t amount)
{
	struct counter *counter = &slot_simulation_counters(slot)[number];
	*(event % 2 ? &counter->count : &counter->sum) += amount;
	slot->events[event] += amount;
}

// The compiler's own would call a library.
static inline uint32_t count_bits(uint32_t bits)
{
	__asm__("popcnt %0, %0" : "+r"(bits) : : "cc");
	return bits;
}

static inline uint32_t site_counter(const struct access_site *site, enum event event)
{
	return site->counter + count_bits(site->pairs & ((1u << event / 2) - 1));
}

static inline void site_book(struct slot *slot, const struct access_site *site, enum event event,
			     int64_t amount)
{
	counter_book(slot, site_counter(site, event), event, amount);
}
