// Simulates the accesses that translated code could not show to be hits, and counts their misses.
#pragma once

#include "channel/slot.h"
#include "probes/simulation/access_order.h"
#include "probes/simulation/string_cost.h"

#define MISS_RECORD_SIZE_BITS 7

// What a failed test passes to misses_simulate(). It fits a register, since reading it from memory
// would miss the host's caches.
union miss_record {
	struct {
		uint64_t kind : 2;
		uint64_t size : MISS_RECORD_SIZE_BITS; // 0 for a group.
		uint64_t number : 23; // Of the access's counter, or of the group's first site.
		uint64_t resume : 32; // Where translated code goes on, as an offset into the cache.
	};
	uint64_t bits;
};

// An access of a group or of a pattern. The sites of one group or pattern are consecutive.
struct access_site {
	uint32_t resume; // Only for a pattern.
	// Counts its misses at both levels. With a pattern, the next counter has its accesses,
	// and with a string's, the one after that has the cost of its iterations.
	uint32_t counter;
	int16_t offset; // From the address that the test passes.
	uint8_t size, kind;
	bool is_last;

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

uint32_t misses_new_counter(uint32_t fragment, uint32_t position, enum access_kind kind);
// Returns the site's number. Gives it its counters.
uint32_t misses_new_site(uint32_t fragment, uint32_t position, struct access_site site);
void misses_forget_code(void);

struct string_registers {
	uint64_t rcx, rsi, rdi;
};

// The slow paths of translated code, which need no lock. They return where it goes on.
const uint8_t *misses_simulate(struct slot *slot, uint64_t bits, uint64_t address);
const uint8_t *misses_simulate_pattern(struct slot *slot, const struct string_registers *registers,
				       uint64_t flags);
