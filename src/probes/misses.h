// Simulates the accesses that translated code could not show to be hits, and counts their misses.
#pragma once

#include "probes/access_plan.h"

// One access of one position. Those that share a test follow each other.
struct access_site {
	uint32_t resume; // Where translated code goes on, as an offset into the code cache.
	uint32_t
		counter; // Of its misses at both levels. With a pattern, the next has its accesses.
	int16_t offset;	 // From the address that the test passes.
	uint8_t size, kind;
	bool is_last;

	uint8_t pattern;
	union {
		struct {
			uint8_t base; // rsi or rdi.
			bool short_address;
		} string;
		struct {
			uint8_t count, index_size, scale;
		} lanes;
	};
};

extern struct access_site *access_sites;

// Returns the site's number. Gives it its counters.
uint32_t misses_new_site(uint32_t fragment, uint32_t position, struct access_site site);
void misses_forget_code(void);
