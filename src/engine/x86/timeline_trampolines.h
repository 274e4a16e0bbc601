// The routines of timeline_trampolines.inc, which translated code calls with the program's rcx
// spilled. Assembly code includes this too.
#pragma once

#define SITES_CALLS 0
#define SITES_ARGUMENTS 8
#define SITES_MARK 16

#define PLAIN_MARK 1 // Of a frame whose call is recorded with no result.

#ifndef __ASSEMBLER__

#include <stddef.h>
#include <stdint.h>

// A site that has recipes; or zeros.
struct values_site {
	uint32_t number, plain_words;
};

struct recorded_sites {
	uint32_t call, tail_call;
	struct values_site arguments;
	union {
		int64_t mark; // For the function's frames.
		struct values_site results;
	};
};

_Static_assert(offsetof(struct recorded_sites, call) == SITES_CALLS &&
		       offsetof(struct recorded_sites, arguments) == SITES_ARGUMENTS &&
		       offsetof(struct recorded_sites, mark) == SITES_MARK,
	       "assembly code relies on these");

// In rcx, the first has the sites of a call and above it of a tail call, and the second the address
// of a struct recorded_sites.
extern const char trampoline_record_entry[], trampoline_record_entry_with_values[];
extern const char trampoline_record_exit[], trampoline_record_exit_with_values[];
extern const char trampoline_record_slowly[]; // Has an event's tag in rcx.

#endif
